import { isFinal, operationFinalizer, OsdOperation } from '@spirula/api';
import { publishSteps, reconciler } from '@spirula/controller';
import { removeTrials } from '@spirula/preflight';
import type { Migrator } from '../context.ts';
import { deciders } from '../deciders.ts';
import { operationPurpose } from '../deployments.ts';
import { type Handover, loadHandover, report } from '../operation.ts';
import { act } from './act.ts';
import type { HandoverStep } from './decide.ts';
import { type MoveObservation, observe } from './observe.ts';

/** A handover that is deleted waits even for an OsdCluster that is gone, because the OSD that it has in hand may be between two pods. */
const hasEnded = ({ operation }: Handover): boolean => isFinal(operation.status.phase);

/** Moves the OSDs of an admitted handover from one tool to the other, and cleans up after a handover that has ended. */
export const reconcileMove = reconciler<{
  context: Migrator;
  subject: Handover;
  observation: MoveObservation;
  step: HandoverStep;
}>({
  load: (context, key) =>
    loadHandover(context, key, ({ status }) => status.moves !== undefined || isFinal(status.phase)),
  finalize: {
    isDue: hasEnded,
    async run(context, { operation }) {
      const { metadata, spec } = operation;
      await removeTrials(context.kube, metadata.namespace, spec.cluster, operationPurpose(metadata.name));
      const published = await publishSteps(context, operation);
      const finalizers = metadata.finalizers.filter((finalizer) => finalizer !== operationFinalizer);
      if (finalizers.length < metadata.finalizers.length)
        await context.kube.patch(OsdOperation, published, { metadata: { finalizers } });
    },
  },
  observe,
  decide: deciders.handover,
  requestBehind: ({ operation }, { kind }) =>
    kind === 'wait' || kind === 'enter' ? undefined : [OsdOperation, operation],
  act,
  async report(context, handover, reconcileStatus) {
    if (!hasEnded(handover)) await report(context, handover, reconcileStatus);
  },
  retryMs: 5000,
});
