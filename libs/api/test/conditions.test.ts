import { expect, test } from 'vitest';
import { type ReconcileStatus, reconcileStatusOf, statusFor } from '../src/index.ts';
import { now } from './fixtures.ts';

const later = new Date(now.getTime() + 60_000);
const waiting: ReconcileStatus = { state: 'Reconciling', reason: 'Recovering', message: '9 PGs', next: 'Wait.' };
const first = statusFor(waiting, {}, 1, now);

test('the same result gives the same status at any time, so that nothing is written', () => {
  expect(statusFor(waiting, first, 1, later)).toEqual(first);
  expect(reconcileStatusOf(first)).toEqual(waiting);
});

test('a wait keeps its start while its reason stays', () => {
  expect(statusFor({ ...waiting, message: '2 PGs' }, first, 1, later).waiting?.since).toBe(now.toISOString());
  expect(statusFor({ ...waiting, reason: 'PodRunning' }, first, 1, later).waiting?.since).toBe(later.toISOString());
});

test('Ready ends the wait and is the only true condition', () => {
  const { conditions, waiting: wait } = statusFor({ state: 'Ready', reason: 'Settled', message: '' }, first, 2, later);
  expect(wait).toBeUndefined();
  expect(conditions?.filter(({ status }) => status === 'True')).toMatchObject([
    { type: 'Ready', observedGeneration: 2 },
  ]);
});
