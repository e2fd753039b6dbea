import { annotations, labels, Metadata } from '@spirula/api';
import { expect, test } from 'vitest';
import { AdmissionReview, authorAnnotations } from '../src/authors.ts';
import { type Changed, describeChange } from '../src/changes.ts';

const replace = { cluster: 'main', action: 'Replace', target: { osds: [3] } };

/** Returns an object as it is stored after a user's change has passed the webhook. */
function store(kind: string, username: string | undefined, spec: object, oldObject?: Changed): Changed {
  const metadata = Metadata.parse({
    name: 'one',
    uid: 'u',
    resourceVersion: '1',
    creationTimestamp: '2027-01-01T00:00:00Z',
    ...oldObject?.metadata,
    generation: (oldObject?.metadata.generation ?? 0) + 1,
  });
  const review = { uid: '', kind: { kind }, userInfo: { username }, object: { metadata, spec }, oldObject };
  const added = username === undefined ? {} : authorAnnotations(AdmissionReview.parse({ request: review }).request);
  return { metadata: { ...metadata, annotations: { ...metadata.annotations, ...added } }, spec };
}

test('three users who start, pause and cancel an operation are each named for their own act', () => {
  const started = store('OsdOperation', 'first', replace);
  const paused = store('OsdOperation', 'second user', { ...replace, paused: true }, started);
  const cancelled = store('OsdOperation', 'third', { ...replace, paused: true, cancel: true }, paused);
  const states = [started, paused, cancelled];
  expect(states.map((now, index) => describeChange('OsdOperation', states[index - 1], now))).toMatchObject([
    { verb: 'created', requester: 'first', osds: [3], message: 'first created the OsdOperation one: Replace osd.3.' },
    { verb: 'paused', requester: 'second user', operation: 'one' },
    { verb: 'cancelled', requester: 'third', cluster: 'main' },
  ]);
  expect(states.map(({ metadata }) => metadata.annotations[annotations.requester])).toEqual([
    'first',
    'first',
    'third',
  ]);
});

test('a change that missed the webhook is not put down to the user before', () => {
  const started = store('OsdOperation', 'first', replace);
  const cancelled = store('OsdOperation', undefined, { ...replace, cancel: true }, started);
  expect(describeChange('OsdOperation', started, cancelled)).toMatchObject({ verb: 'cancelled', requester: 'unnamed' });
});

test("Spirula's own objects are not reported, until a person changes one", () => {
  const made = store('OsdNode', undefined, { cluster: 'main', node: 'n1' });
  made.metadata.labels[labels.managedBy] = 'spirula';
  expect(describeChange('OsdNode', undefined, made)).toBeUndefined();
  const reused = store('OsdNode', 'admin', { ...made.spec, reuse: ['serial:S1'] }, made);
  expect(describeChange('OsdNode', made, reused)?.message).toBe('admin allowed serial:S1 of n1 to be used again.');
});

test('an edit names the fields, and not their values', () => {
  const before = store('OsdCluster', 'admin', { storage: { useAllNodes: true }, suspendOsds: [1] });
  const after = store(
    'OsdCluster',
    'git',
    { storage: { useAllNodes: true, config: { token: 'hunter2' } }, suspendOsds: [1, 4] },
    before,
  );
  expect(describeChange('OsdCluster', before, after)?.message).toBe(
    'git paused automation for osd.4, and changed spec.storage.config.token of the OsdCluster one.',
  );
});

test('nobody is named when a watch has skipped a generation, or for a claim that was planted earlier', () => {
  const started = store('OsdOperation', 'first', replace);
  const paused = store('OsdOperation', 'second', { ...replace, paused: true }, started);
  const paced = store('OsdOperation', 'third', { ...paused.spec, pace: 2 }, paused);
  expect(describeChange('OsdOperation', started, paced)?.requester).toBe('unnamed');
  started.metadata.annotations[annotations.changedBy] = '2 innocent';
  expect(
    describeChange('OsdOperation', started, store('OsdOperation', undefined, paused.spec, started))?.requester,
  ).toBe('unnamed');
});
