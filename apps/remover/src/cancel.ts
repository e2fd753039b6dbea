import { enter, type Held, type Step, wait } from './facts.ts';

/** After this long, an OSD that has not come back is left out, so that it can be replaced after all. */
const returnMs = 300_000;

/** Puts the OSD back as it was found. */
export function restore({ operation, subject, workload, osd, closing, now }: Held): Step {
  const { id, before } = subject;
  const { cryptClose, waiting } = operation.status;
  // A close that ran beside a starting OSD could pull the disk from under it.
  if (closing || cryptClose?.state === 'Running') {
    return wait(
      'CloseRunning',
      'Waiting for the crypt-close Job and its pod to go.',
      `Then osd.${id} is started again.`,
    );
  }
  if (workload.replicas !== before.replicas) return { kind: 'scale', replicas: before.replicas };

  if (before.up && before.replicas > 0 && !osd.up) {
    if (waiting?.reason === 'OsdRestarting' && now - Date.parse(waiting.since) > returnMs) {
      return enter('Cancelled', `osd.${id} did not come back up, so it stays out. Nothing was destroyed.`);
    }
    const trouble = workload.podTrouble === undefined ? '' : `: ${workload.podTrouble}`;
    return wait(
      'OsdRestarting',
      `Waiting for osd.${id} to come up again${trouble}.`,
      'After five minutes it is left out.',
    );
  }
  if (before.in && !osd.in) return { kind: 'mark', state: 'in' };
  return enter('Cancelled', `osd.${id} is as it was before. Nothing was destroyed.`);
}
