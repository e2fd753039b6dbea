import { labels, type Phase } from '@spirula/api';
import { now, operation } from '@spirula/api/fixtures';
import { expect, test } from 'vitest';
import { decideHistory, type HistoryStep } from '../src/history.ts';

const named = { generateName: undefined };

interface Case {
  phase?: Phase;
  seconds?: number;
  published?: number;
  uuids?: string[];
  metadata?: Parameters<typeof operation>[2];
}

test.each<[string, Case, HistoryStep | undefined]>([
  ['that has just ended', { seconds: 99 }, 'label'],
  ['that has its label', { seconds: 99, metadata: { labels: { [labels.ended]: 'Completed' } } }, undefined],
  ['that is old', {}, 'delete'],
  ['that waits for a disk', { phase: 'ReadyForSwap' }, undefined],
  ['that has yet to clean up', { metadata: { finalizers: ['any'] } }, undefined],
  ['whose end the audit trail lacks', { published: 0 }, 'label'],
  ['of Flux', { metadata: { labels: { 'kustomize.toolkit.fluxcd.io/name': 'ceph' } } }, 'label'],
  ['of Argo CD', { metadata: { annotations: { 'argocd.argoproj.io/tracking-id': 'ceph' } } }, 'label'],
  ['from a file that would take the new disk too', { metadata: named }, 'label'],
  ['from a file that names the uuid', { metadata: named, uuids: ['old'] }, 'delete'],
  ['that was proposed and cancelled', { phase: 'Cancelled', metadata: named, uuids: ['old'] }, 'label'],
])('an operation %s', (_, { phase = 'Completed', seconds = 100, published = 1, uuids, metadata }, step) => {
  const status = { phase, published, steps: [{ phase, at: now.toISOString(), message: '' }] };
  const ended = operation(
    status,
    { target: { osds: [3], uuids } },
    { finalizers: [], generateName: 'replace-', ...metadata },
  );
  expect(decideHistory(ended, 100, now.getTime() + seconds * 1000)).toBe(step);
});
