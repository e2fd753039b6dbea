import type { JobRun } from '@spirula/kube';
import { job } from '@spirula/osd-workloads/fixtures';
import { expect, test } from 'vitest';
import { decideRotation, type RotationFacts, type RotationProgress } from '../src/sets/key-rotation/decide.ts';

const ended = (succeeded: boolean): JobRun => ({ state: 'Ended', job, succeeded, message: 'Vault is sealed' });

test.each<[string, Partial<RotationFacts & RotationProgress>, string]>([
  ['stores both keys before any Job', {}, 'storeKeys'],
  ['does not begin before its time', { dueInMs: 1 }, 'done'],
  ['nor while an operation holds the OSD', { isHeld: true }, 'done'],
  ['does not go on for an OSD that is being replaced', { secrets: 'Stored', isLeftAlone: true }, 'done'],
  ['then has the Job change the headers', { secrets: 'Stored' }, 'createJob'],
  ['goes on though the schedule has been switched off', { secrets: 'Stored', dueInMs: undefined }, 'createJob'],
  ['keeps the Secret while the Job runs', { secrets: 'Stored', job: { state: 'Active' } }, 'RotatingKey'],
  ['keeps it if the Job fails', { secrets: 'Stored', job: ended(false) }, 'KeyRotationFailed'],
  ['replaces it only after the Job', { secrets: 'Stored', job: ended(true) }, 'replaceSecret'],
  ['finishes a replacement that was cut off', { secrets: 'Deleted', job: ended(true) }, 'replaceSecret'],
  [
    'puts the Secret back if the Job is gone too, though the OSD is down',
    { secrets: 'Deleted', node: undefined },
    'restoreSecret',
  ],
  ['then forgets the old key', { secrets: 'Replaced' }, 'finish'],
  ['does not begin without the present key', { secrets: 'Missing' }, 'KeyRotationFailed'],
  ['waits for an OSD that is down', { node: undefined }, 'done'],
  ['leaves a key in Vault to the Job', { inVault: true }, 'createJob'],
  ['and notes its end', { inVault: true, job: ended(true) }, 'finish'],
])('a rotation of a LUKS key %s', (_, change, expected) => {
  const progress: RotationProgress = { secrets: 'Idle', job: { state: 'Absent' }, node: 'n1', ...change };
  const hasBegun = !['Idle', 'Missing'].includes(progress.secrets);
  const facts = { osd: 3, dueInMs: 0, isHeld: false, isLeftAlone: false, inVault: false, hasBegun, progress };
  const step = decideRotation({ ...facts, ...change });
  expect(step.kind === 'wait' ? step.reconcileStatus.reason : step.kind).toBe(expected);
});
