import { operation } from '@spirula/api/fixtures';
import { type Key, SpirulaEvent } from '@spirula/bus';
import { beforeEach, expect, test } from 'vitest';
import { decider, isOnRecord } from '../src/decider.ts';
import { newPass, within } from '../src/pass.ts';
import { Recorder } from '../src/recorder.ts';

const key: Key = { kind: 'operation', namespace: 'rook-ceph', name: 'one' };
const request = operation({}, {});
request.metadata.annotations['spirula.dev/requester'] = 'on-call';
const decide = decider({
  name: 'rule',
  decide: (facts: { kind: string; epoch: number }) => ({ kind: facts.kind }),
  about: () => ({ cluster: 'main', request }),
});

let stored: SpirulaEvent[];
let away: boolean;
let recorder: Recorder;
const pass = <T>(work: () => T): T => within(newPass(key, recorder), work);

beforeEach(() => {
  [stored, away] = [[], false];
  const publish = async (event: SpirulaEvent): Promise<void> => {
    if (away) throw new Error('NATS is away');
    stored.push(SpirulaEvent.parse(event));
  };
  recorder = new Recorder({ name: 'remover', track: 'stable', bus: { publish }, log: { warn() {} } });
});

test('a decision is told once, with its facts, requester, version and trace', async () => {
  for (const [epoch, kind] of ['wait', 'wait', 'destroy', 'done'].entries()) pass(() => decide({ kind, epoch }));
  await recorder.flush();
  expect(stored.map(({ data }) => data.facts)).toEqual([
    { kind: 'wait', epoch: 0 },
    { kind: 'destroy', epoch: 2 },
  ]);
  expect(stored[1]).toMatchObject({
    type: 'dev.spirula.decision.rule',
    traceparent: expect.stringContaining(`00-${request.metadata.uid.replaceAll('-', '')}-`),
    data: { requester: 'on-call', version: expect.stringMatching(/^\d+\.\d+/), step: { kind: 'destroy' } },
  });
});

test('what cannot be undone waits until its decision is stored, and is then decided afresh', async () => {
  const mayDestroy = (): Promise<boolean> =>
    pass(() => {
      decide({ kind: 'destroy', epoch: 1 });
      return isOnRecord();
    });
  away = true;
  await expect(mayDestroy()).rejects.toThrow('nothing is destroyed');
  away = false;
  expect(await mayDestroy()).toBe(false);
  expect(await mayDestroy()).toBe(true);
  expect(stored).toHaveLength(1);
});

test('events that were dropped in an outage are owned up to', async () => {
  away = true;
  for (let epoch = 0; epoch < 2005; epoch++) pass(() => decide({ kind: `step${epoch}`, epoch }));
  away = false;
  await recorder.flush();
  pass(() => decide({ kind: 'later', epoch: 0 }));
  await recorder.flush();
  expect(stored.slice(-3).map(({ data }) => data.message)).toEqual([
    'rule: step1999.',
    '5 events were dropped while NATS was away.',
    'rule: later.',
  ]);
});
