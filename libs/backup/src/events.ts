import { randomUUID } from 'node:crypto';
import { digestOf, fitName } from '@spirula/api';
import { Event, type Kube } from '@spirula/kube';
import { messageOf } from '@spirula/runtime';
import type { Tools } from './tools.ts';
import type { Volume } from './volumes.ts';

type Reason = `${'Successful' | 'Failed'}${'Backup' | 'Drill'}`;

/** Gives a volume's claim an Event. One that cannot be made fails nothing. */
export async function recordEvent(
  kube: Kube,
  { warn }: Tools,
  { claim, uid }: Volume,
  reason: Reason,
  message: string,
): Promise<void> {
  const [namespace = '', name = ''] = claim.split('/');
  const time = new Date().toISOString();
  await kube
    .create(Event, {
      metadata: { name: `${fitName(name, 200)}.${digestOf(randomUUID())}`, namespace },
      involvedObject: { apiVersion: 'v1', kind: 'PersistentVolumeClaim', name, namespace, uid },
      type: reason.startsWith('Successful') ? 'Normal' : 'Warning',
      reason,
      message: message.slice(0, 1000),
      source: { component: 'spirula-backup' },
      firstTimestamp: time,
      lastTimestamp: time,
      count: 1,
    })
    .catch((error: unknown) => warn(`${claim} did not get its Event: ${messageOf(error)}`));
}
