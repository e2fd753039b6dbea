import { needsClose, OsdOperation } from '@spirula/api';
import { type Context, reconciler } from '@spirula/controller';
import { act } from './act.ts';
import type { Step } from './decide.ts';
import { deciders } from './deciders.ts';
import { type Observation, observe } from './observe.ts';

/** Closes the dm-crypt mappings of an operation's OSDs. It has no `report`: the remover writes the operation's conditions. */
export const reconcileClose = reconciler<{
  context: Context;
  subject: OsdOperation;
  observation: Observation;
  step: Step;
}>({
  async load({ kube }, { namespace, name }) {
    const operation = await kube.get(OsdOperation, namespace, name);
    return operation?.status.osds?.some(needsClose) ? operation : undefined;
  },
  observe,
  decide: deciders.close,
  act,
});
