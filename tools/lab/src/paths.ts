import { createHash } from 'node:crypto';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

export const repository = resolve(import.meta.dirname, '../../..');

/** Where processes inside the lab see the checkout, the lab's state and the built parts. */
export const inside = { repository: '/repo', state: '/lab', parts: '/parts' } as const;

/** Where they see the system that has Ceph 18, in a lab that begins on it. */
export const reefRoot = '/mnt';

export const isInside = process.env.SPIRULA_IN_LAB === '1';

export const cache =
  process.env.SPIRULA_CACHE ?? join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'spirula');

/** Each checkout has a lab of its own, and one more for each SPIRULA_LAB. They share the built parts, which no running lab writes to. */
export const state = isInside
  ? inside.state
  : join(cache, `lab-${shortHash(repository, process.env.SPIRULA_LAB ?? '')}`);

export const controlSocket = join(state, 'control.sock');
export const logs = join(state, 'logs');
/** Guests see this folder as /share. */
export const share = join(state, 'share');
export const kubeconfig = join(state, isInside ? 'kube/admin.json' : 'kubeconfig');

export function shortHash(...contents: (string | Buffer)[]): string {
  const hash = createHash('sha256');
  for (const content of contents) hash.update(content);
  return hash.digest('hex').slice(0, 12);
}
