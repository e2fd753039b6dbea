import { metadata, now } from '@spirula/api/fixtures';
import { expect, test } from 'vitest';
import { Deployment, Job, Pod } from '../src/index.ts';
import { jobRunOf, podsLeft, podTrouble } from '../src/workloads.ts';

const pod = (status: object): Pod => Pod.schema.parse({ metadata: metadata('pod'), spec: {}, status });
const container = (state: object, lastState = {}): Pod => pod({ containerStatuses: [{ state, lastState }] });
const job = (conditions: object[] = []): Job => Job.schema.parse({ metadata: metadata('job'), status: { conditions } });

test.each([
  ['no Job and no pod', undefined, [], { state: 'Absent' }],
  ['a pod that outlives its Job', undefined, [container({})], { state: 'Active' }],
  ['a Job whose pod is yet to come', job(), [], { state: 'Active', trouble: undefined }],
  [
    'a Job that is called failed while its pod runs',
    job([{ type: 'Failed', status: 'True' }]),
    [container({})],
    { state: 'Active' },
  ],
  [
    'a container that has exited',
    job(),
    [container({ terminated: { exitCode: 0, message: 'hi' } })],
    { state: 'Ended', succeeded: true, message: 'hi' },
  ],
  [
    'a killed container',
    job(),
    [container({ terminated: { exitCode: 137, reason: 'OOMKilled' } })],
    { succeeded: false, message: 'it exited with 137 (OOMKilled)' },
  ],
  [
    'a Job whose pod was deleted',
    job([{ type: 'Failed', status: 'True', message: 'limit' }]),
    [],
    { state: 'Ended', succeeded: false },
  ],
])('%s', (_, object, pods, expected) => {
  expect(jobRunOf(object, pods, now.getTime())).toMatchObject(expected);
});

test('a Job that gets no pod says so', () => {
  expect(jobRunOf(job(), [], now.getTime() + 60_000)).toMatchObject({
    trouble: expect.stringContaining('it has no pod'),
  });
});

test('a crash loop reads the same at each of its moments', () => {
  const terminated = { exitCode: 1, message: 'No readable disk' };
  const moments = [
    container({ terminated }),
    container({ waiting: { reason: 'CrashLoopBackOff' } }, { terminated }),
    container({}, { terminated }),
  ];
  expect(new Set(moments.map(podTrouble))).toEqual(new Set(['No readable disk']));
});

test('a Deployment that its controller has not seen yet may still get a pod', () => {
  const at = (observedGeneration: number): Deployment =>
    Deployment.schema.parse({
      metadata: metadata('osd', { generation: 2 }),
      spec: { replicas: 0, template: { metadata: {}, spec: { containers: [{}] } } },
      status: { observedGeneration },
    });
  expect([podsLeft(at(1), []), podsLeft(at(2), []), podsLeft(at(2), [pod({ phase: 'Failed' })])]).toEqual([1, 0, 1]);
});
