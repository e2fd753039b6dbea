import type { Patch } from './hooks.ts';
import { describeFailure, type Failure, search } from './search.ts';

const remover = (file: string, from: string, to: string): Patch[] => [[`/apps/remover/src/${file}.ts`, from, to]];

/** Each takes one of the product's safety guards out, as its source is loaded. A search that misses that is too weak. */
export const guards: Record<string, Patch[]> = {
  'every PG clean, not only safe-to-destroy': remover(
    'teardown/safety',
    'if (example !== undefined) {',
    'if (false) {',
  ),
  'Destroying is recorded first': remover(
    'teardown/teardown',
    "if (status.phase === 'Destroying') return { kind: 'destroy'",
    "if (true) return { kind: 'destroy'",
  ),
  'the wipe comes after the destroy': remover(
    'teardown/teardown',
    'destroy(held, gate, live) ??',
    'clearAway(held) ?? destroy(held, gate, live) ??',
  ),
  'mappings are closed': remover('teardown/teardown', 'close(held) ??', ''),
  'a kept disk keeps its key': remover('teardown/teardown', 'if (unsaved) return', 'if (false) return'),
  'a disk is retired before it turns blank': remover('teardown/wipe', '= unretired ?', '= false ?'),
  'no cancel after the destroy': remover(
    'decide',
    'const committed =',
    'const committed = false as boolean; const _committed =',
  ),
  'a finalizer makes a deletion a cancel': remover('reconcile', '[...others, operationFinalizer]', 'others'),
  'a late command is taken back': remover('act/on-ceph', 'if (isLate(now)', 'if (false'),
  'copies are counted, not only ok-to-stop': [['/libs/disruptions/src/stopping.ts', 'short.length === 0 &&', '']],
  'the budget closes': [['/apps/health-monitor/src/budget/manifest.ts', 'maxUnavailable: 0', 'maxUnavailable: 1']],
  'noout is cleared': [['/apps/health-monitor/src/budget/noout.ts', 'if (unset.length > 0)', 'if (false)']],
  'writes are compare-and-set': [
    ['/libs/kube/src/client.ts', '...patch.metadata, resourceVersion: metadata.resourceVersion', '...patch.metadata'],
  ],
  'a prepare reads the disk itself': [['/apps/agent/src/prepare/on-node.ts', 'await requireFreeForData(data);', '']],
  'everything is hinted again': [
    ['/apps/watcher/src/hint-leader.ts', ' || mark !== last.mark', ''],
    ['/apps/watcher/src/hint-leader.ts', ' || Date.now() - last.at > resyncMs', ''],
  ],
};

const teardowns = ['replace', 'remove', 'remove slowly, keeping the data'];
const stops = ['two drains', 'upgrade', 'upgrade, drain and replace at once'];

/** Where a guard acts, if it is not everywhere. It only saves the time of the seeds that never come past it. */
const actsIn: Record<string, string[]> = {
  'every PG clean, not only safe-to-destroy': teardowns,
  'Destroying is recorded first': teardowns,
  'the wipe comes after the destroy': teardowns,
  'a disk is retired before it turns blank': ['remove', 'remove, then add under the same id'],
  'no cancel after the destroy': teardowns,
  'a finalizer makes a deletion a cancel': teardowns,
  'a late command is taken back': teardowns,
  'copies are counted, not only ok-to-stop': stops,
  'the budget closes': stops,
};

/** The first violation that the benchmark's seeds find. */
export async function searchWithout(name: string): Promise<Failure | undefined> {
  const patches = guards[name];
  if (!patches) throw new Error(`There is no guard "${name}". There are: ${Object.keys(guards).join(', ')}.`);
  const [failure] = (
    await search({ patches, seeds: { from: 1, count: 10_000, workflows: actsIn[name] }, stopAfter: 1 }, 1)
  ).failures;
  const [anyway] = failure ? (await search({ cases: [failure.least] }, 1)).failures : [];
  if (anyway) throw new Error(`This fails with every guard in place. ${describeFailure(anyway)}`);
  return failure;
}
