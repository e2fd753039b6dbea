import { expect, test } from 'vitest';
import { patchesFor } from '../src/mutations.ts';
import { describeFailure, search } from '../src/search.ts';

const slow = 600_000;

test('the first seeds, and a crash at every write of a replacement, break nothing', { timeout: slow }, async () => {
  const { runs, failures } = await search({ sweep: ['replace'], seeds: { from: 1, count: 200 } });
  expect(failures.map(describeFailure)).toEqual([]);
  expect(runs).toBeGreaterThan(400);
});

test(
  'a failure shrinks, and replays exactly in another process, whatever ran before it',
  { timeout: slow },
  async () => {
    const patches = patchesFor(
      'every PG that could need the OSD has its copies, whatever safe-to-destroy says',
      'false',
    );
    const faults = [
      { kind: 'emptied bus', atMs: 5000, ms: 0, which: 0 },
      { kind: 'rash safe-to-destroy', atMs: 0, ms: 0, which: 0 },
    ] as const;
    const one = { workflow: 'remove', seed: 7, faults: [...faults] };
    const [alone, afterAnother] = await Promise.all([
      search({ patches, cases: [one], trace: true }, 1),
      search({ patches, cases: [{ workflow: 'replace', seed: 1, faults: [] }, one], trace: true }, 1),
    ]);
    expect(alone.failures).toMatchObject([{ least: { faults: [faults[1]] } }]);
    expect(afterAnother.trace).toEqual(alone.trace);
  },
);
