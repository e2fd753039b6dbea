import { isDeepStrictEqual } from 'node:util';
import { digestOf, OsdNode } from '@spirula/api';
import type { Kube } from '@spirula/kube';
import { endErrand, type Errand, startErrand } from '../errands.ts';
import type { Scope } from '../scope.ts';

/** Has a Job set the enclosure's LEDs as spec.locate says. True if that changed the OsdNode. */
export async function followLocate(kube: Kube, scope: Scope, node: OsdNode, hostname: string): Promise<boolean> {
  const slots = node.spec.locate ?? [];
  if (isDeepStrictEqual(slots, node.status.located?.slots ?? [])) return false;
  const errand: Errand = { verb: 'locate', node, hostname, token: digestOf(String(node.metadata.generation)) };
  const run = await startErrand(kube, scope, errand);
  if (run.state !== 'Ended') return false;
  const error = run.succeeded ? undefined : run.message || 'the Job gave no reason';
  await kube.setStatus(OsdNode, node, { located: { slots, error } });
  await endErrand(kube, scope, errand);
  return true;
}
