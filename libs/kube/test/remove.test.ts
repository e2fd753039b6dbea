import type { Resource } from '@spirula/api';
import { expect, test } from 'vitest';
import { Job, Kube, KubeError } from '../src/index.ts';

const kube = new Kube({} as Kube['config'], { send: () => Promise.reject(new KubeError(409, 'Precondition failed')) });
const jobWith = (deletionTimestamp?: string): Resource =>
  ({ metadata: { name: 'check', namespace: 'ns', uid: 'u', resourceVersion: '1', deletionTimestamp } }) as Resource;

test('an object that only waits for a finalizer does not hold up whoever deletes it again', async () => {
  await expect(kube.remove(Job, jobWith('2026-01-01T00:00:00Z'), 'Background')).resolves.toBeUndefined();
});

test('a conflict is an error if the object was not being deleted, or if its grace period was to be cut short', async () => {
  await expect(kube.remove(Job, jobWith(), 'Background')).rejects.toThrow('Precondition failed');
  await expect(kube.remove(Job, jobWith('2026-01-01T00:00:00Z'), 'Background', 0)).rejects.toThrow(
    'Precondition failed',
  );
});
