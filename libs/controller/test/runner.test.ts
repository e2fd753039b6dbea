import { OsdOperation, type ReconcileStatus, stalled } from '@spirula/api';
import { operation } from '@spirula/api/fixtures';
import type { Age } from '@spirula/ceph';
import { KubeError } from '@spirula/kube';
import { expect, test } from 'vitest';
import { decider } from '../src/decider.ts';
import { type Controller, reconciler } from '../src/runner.ts';
import type { Context } from '../src/service.ts';

interface Facts {
  count: number;
  limit?: number;
}
type Step = { kind: 'ask' | 'add' | 'done' };
type Types = { context: Context; subject: string; observation: { facts: Facts }; step: Step };
type Counter = Controller<Types>;

const decide = decider({
  name: 'counter',
  decide: ({ count, limit }: Facts): Step => ({ kind: limit === undefined ? 'ask' : count < limit ? 'add' : 'done' }),
});

/** Runs a controller that counts up to a limit, which it has to ask for. Returns what it did, and then how it ended. */
async function run(change: Partial<Counter> = {}, kube = {}): Promise<unknown[]> {
  const did: unknown[] = [];
  const reconcile = reconciler<Types>({
    load: async () => 'subject',
    observe: async () => ({ facts: { count: did.length } }),
    decide,
    answer: async () => ({ limit: 2 }),
    act: async (_, __, { kind }) => (kind === 'done' ? kind : void did.push(kind)),
    report: async (_, __, { reason }: ReconcileStatus) => did.push(reason),
    ...change,
  });
  const end = await reconcile({ kube } as Context, { kind: 'node', namespace: 'ns', name: 'n' }).catch(String);
  return [...did, end];
}

const failing = (error: Error) => (): Promise<never> => Promise.reject(error);

test.each<[string, Partial<Counter>, unknown[]]>([
  ['observes again after each step', {}, ['add', 'add', 'done']],
  ['does nothing for a subject that is gone', { load: async () => undefined }, ['done']],
  ['only cleans up one that has ended', { finalize: { isDue: () => true, run: async () => {} } }, ['done']],
  [
    'reports facts that cannot be read, and takes no step',
    { observe: async () => stalled('CephUnreachable', '', '') },
    ['CephUnreachable', { againInMs: 5000 }],
  ],
  ['reports an error, and throws it on', { act: failing(new Error('broken')) }, ['Retrying', 'Error: broken']],
  [
    'takes no step while its events cannot be published',
    { publish: failing(new Error('away')) },
    ['Retrying', 'Error: away'],
  ],
  [
    'or tries again after a fixed delay',
    { act: failing(new Error('broken')), retryMs: 7 },
    ['Retrying', { againInMs: 7 }],
  ],
  ['does not report a conflict', { act: failing(new KubeError(409, 'changed')) }, [expect.stringContaining('changed')]],
  [
    'keeps the error if the report fails too',
    { act: failing(new Error('first')), report: failing(new Error('second')) },
    ['Error: first'],
  ],
  [
    'gives up on a question that gets no answer',
    { answer: async () => ({}) },
    ['Retrying', expect.stringContaining('keep asking')],
  ],
  ['hands back a key that never settles', { act: async () => undefined }, [{ againInMs: 1000 }]],
])('the runner %s', async (_, change, expected) => expect(await run(change)).toEqual(expected));

test('the runner takes no step for a request that has changed since it was loaded', async () => {
  const request = operation();
  const change: Partial<Counter> = { requestBehind: () => [OsdOperation, request] };
  const changed = { metadata: { ...request.metadata, resourceVersion: 'later' } };
  expect(await run(change, { get: async () => request })).toEqual(['add', 'add', 'done']);
  expect(await run(change, { get: async () => changed })).toEqual([expect.stringContaining('has changed')]);
});

test.each<[string, boolean, Record<Age, number>, string[]]>([
  ['goes on waiting on recent answers alone', true, { recent: 2, now: 0 }, ['recent', 'done on 2']],
  ['takes a step that acts only on the answers of now', true, { recent: 0, now: 1 }, ['recent', 'now', 'add on 1']],
  ['and not at all if those no longer call for it', true, { recent: 0, now: 2 }, ['recent', 'now', 'done on 2']],
  ['does not glance at a subject that is not waiting', false, { recent: 2, now: 0 }, ['now', 'add on 0']],
])('the runner %s', async (_, isDue, counts, expected) => {
  const did: string[] = [];
  await run({
    glance: { isDue: () => isDue, onlyWaits: ({ kind }) => kind === 'done' },
    observe: async (__, ___, age) => (did.push(age), { facts: { count: counts[age], limit: 2 } }),
    act: async (__, { facts }, { kind }) => (did.push(`${kind} on ${facts.count}`), 'done'),
  });
  expect(did).toEqual(expected);
});
