import type { OsdOperationStatus } from '@spirula/api';
import { metadata, now, operation } from '@spirula/api/fixtures';
import type { JobRun } from '@spirula/kube';
import { expect, test } from 'vitest';
import { decide, type Facts } from '../src/decide.ts';

const job = { metadata: metadata('close'), status: { conditions: [] } };
const ended = (succeeded: boolean): JobRun => ({ state: 'Ended', job, succeeded, message: 'in use' });
const closing = (cryptClose?: OsdOperationStatus['cryptClose'], cancel = false): Partial<Facts> => ({
  operation: operation({ phase: 'Closing', cryptClose }, { cancel }),
});
const running = closing({ state: 'Running' });
const failed = closing({ state: 'Running', failures: 1, failedAt: now.toISOString() });
const cancelled = closing({ state: 'Running' }, true);

test.each<[string, Partial<Facts> & { job?: JobRun }, object]>([
  ['records that it runs before it makes a Job', closing(), { kind: 'record', cryptClose: { state: 'Running' } }],
  ['then makes it', running, { kind: 'createJob' }],
  ['not while the OSD has a pod', { ...running, stopped: false }, { kind: 'wait' }],
  ['not under a pause', { ...running, paused: true }, { kind: 'wait' }],
  ['does not trust a Job from an earlier round', { ...closing(), job: ended(true) }, { kind: 'deleteJob' }],
  ['records success', { ...running, job: ended(true) }, { cryptClose: { state: 'Closed' } }],
  [
    'but only when every OSD is closed',
    { ...running, jobs: [ended(true), { state: 'Absent' }] },
    { kind: 'createJob', index: 1 },
  ],
  ['then cleans up', { ...closing({ state: 'Closed' }), job: ended(true) }, { kind: 'deleteJob' }],
  ['records a failure', { ...running, job: ended(false) }, { cryptClose: { failures: 1, message: 'in use' } }],
  ['only once', { ...failed, job: ended(false) }, { kind: 'deleteJob' }],
  ['and waits before the next try', failed, { kind: 'wait', retryMs: 4000 }],
  ['deletes its Job on a cancel', { ...cancelled, job: { state: 'Active', job } }, { kind: 'deleteJob' }],
  ['waits for the pod of that Job', { ...cancelled, job: { state: 'Active' } }, { kind: 'wait' }],
  ['and only then withdraws', cancelled, { cryptClose: { state: 'Withdrawn' } }],
  ['does nothing in another phase', { operation: operation({ phase: 'Draining' }) }, { kind: 'done' }],
])('%s', (_, change, step) => {
  expect(
    decide({
      now: now.getTime(),
      operation: operation(),
      paused: false,
      stopped: true,
      jobs: [change.job ?? { state: 'Absent' }],
      ...change,
    }),
  ).toMatchObject(step);
});
