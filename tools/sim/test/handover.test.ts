import { expect, test } from 'vitest';
import { describeFailure, search } from '../src/search.ts';

test('a release that is deleted while its OsdCluster is gone leaves no OSD held', { timeout: 120_000 }, async () => {
  const faults = [
    { kind: 'delete cluster', at: 'rook-migrator: .*"osd down"', ms: 5000 },
    { kind: 'delete operation', at: '"reason":"UnknownCluster"', ms: 0 },
  ] as const;
  const { runs, failures } = await search(
    { cases: [{ workflow: 'release and adopt', seed: 0, faults: [...faults] }] },
    1,
  );
  expect([runs, failures.map(describeFailure)]).toEqual([1, []]);
});
