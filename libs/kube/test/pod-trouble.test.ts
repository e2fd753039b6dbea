import { metadata } from '@spirula/api/fixtures';
import { expect, test } from 'vitest';
import { Pod } from '../src/kinds.ts';
import { deploymentTrouble } from '../src/workloads.ts';

test('a container that exits with an error is trouble, unless its pod was told to stop', () => {
  const status = {
    containerStatuses: [
      { name: 'log-collector', state: { terminated: { exitCode: 143, reason: 'Error' } }, lastState: {} },
    ],
  };
  const troubleOf = (deletionTimestamp?: string): string | undefined =>
    deploymentTrouble(undefined, [
      Pod.schema.parse({ metadata: metadata('osd', { deletionTimestamp }), spec: {}, status }),
    ]);
  expect([troubleOf(), troubleOf('2026-01-01T00:00:00Z')]).toEqual(['it exited with 143 (Error)', undefined]);
});
