import { text } from 'node:stream/consumers';
import { z } from 'zod';
import { lastWords, start, type Started } from './program.ts';

export interface Image {
  pool: string;
  /** The RADOS namespace, which is mostly empty. */
  namespace: string;
  name: string;
}

export const specOf = ({ pool, namespace, name }: Image): string =>
  [pool, ...(namespace ? [namespace] : []), name].join('/');

const Snapshots = z.array(z.object({ name: z.string(), size: z.number() }));
export type Snapshot = z.infer<typeof Snapshots>[number];

/** The rbd program. Its environment says which cluster and key it uses. */
export class Rbd {
  readonly env: Record<string, string>;

  constructor(env: Record<string, string> = {}) {
    this.env = env;
  }

  start(...args: string[]): Started {
    return start(['rbd', ...args], this.env);
  }

  async finish({ ended }: Started, what: string): Promise<void> {
    const { code, stderr } = await ended;
    if (code === 0) return;
    const denied = /not permitted|Permission denied/.test(stderr);
    const fix = denied ? ' The Ceph key needs "profile rbd" for the monitors, the pool and any data pool.' : '';
    throw new Error(`${what} failed: ${lastWords(stderr, 1)}.${fix}`);
  }

  /** `subject` comes last, where nothing can be taken for an option. */
  async run(verb: string, subject: string[], ...options: string[]): Promise<string> {
    const started = this.start(...verb.split(' '), ...options, '--', ...subject);
    started.child.stdin.end();
    const [output] = await Promise.all([text(started.child.stdout), this.finish(started, `rbd ${verb} ${subject[0]}`)]);
    return output;
  }

  async snapshots(image: Image): Promise<Snapshot[]> {
    return Snapshots.parse(JSON.parse(await this.run('snap ls', [specOf(image)], '--format=json')));
  }

  async images({ pool, namespace }: Omit<Image, 'name'>): Promise<string[]> {
    const listed = await this.run('ls', [namespace ? `${pool}/${namespace}` : pool], '--format=json');
    return z.array(z.string()).parse(JSON.parse(listed));
  }
}
