import { text } from 'node:stream/consumers';
import { StringMap } from '@spirula/api';
import { messageOf } from '@spirula/runtime';
import { z } from 'zod';
import { lastWords, start, type Started } from './program.ts';

export interface PoolSpec {
  pool: string;
  /** The RADOS namespace, which is mostly empty. */
  namespace: string;
}

export interface Image extends PoolSpec {
  name: string;
}

export const specOfPool = ({ pool, namespace }: PoolSpec): string => (namespace ? `${pool}/${namespace}` : pool);
export const specOf = (image: Image): string => `${specOfPool(image)}/${image.name}`;

export function imageNamed(spec: string): Image {
  const [pool = '', ...rest] = spec.split('/');
  return { pool, namespace: rest.at(-2) ?? '', name: rest.at(-1) ?? '' };
}

/** An image in the trash has no name that rbd would take. */
const byId = ({ pool, namespace }: PoolSpec, id: string): string[] => [
  `--pool=${pool}`,
  // rbd refuses an option that has nothing after its equals sign.
  ...(namespace ? [`--namespace=${namespace}`] : []),
  `--image-id=${id}`,
];

/** A handler for a failed call, which gives an empty list if the pool, RADOS namespace or image is not there. */
export function noneIfAbsent(error: unknown): never[] {
  if (/does not exist|No such file/.test(messageOf(error))) return [];
  throw error;
}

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
    const [output] = await Promise.all([
      text(started.child.stdout),
      this.finish(started, ['rbd', verb, ...subject.slice(0, 1)].join(' ')),
    ]);
    return output;
  }

  async snapshots(image: Image): Promise<Snapshot[]> {
    return Snapshots.parse(JSON.parse(await this.run('snap ls', [specOf(image)], '--format=json')));
  }

  async images(poolSpec: PoolSpec): Promise<string[]> {
    return z.array(z.string()).parse(JSON.parse(await this.run('ls', [specOfPool(poolSpec)], '--format=json')));
  }

  async sizeOf(spec: string): Promise<number> {
    return z.object({ size: z.number() }).parse(JSON.parse(await this.run('info', [spec], '--format=json'))).size;
  }

  /** rbd prints nothing for an image that has none. */
  async metadata(image: Image): Promise<StringMap> {
    return StringMap.parse(
      JSON.parse((await this.run('image-meta list', [specOf(image)], '--format=json')).trim() || '{}'),
    );
  }

  /** The ids of the images in the trash. */
  async trash(poolSpec: PoolSpec): Promise<string[]> {
    const listed = await this.run('trash ls', [specOfPool(poolSpec)], '--format=json');
    return z
      .array(z.object({ id: z.string() }))
      .parse(JSON.parse(listed))
      .map(({ id }) => id);
  }

  async snapshotsInTrash(poolSpec: PoolSpec, id: string): Promise<string[]> {
    return Snapshots.parse(JSON.parse(await this.run('snap ls', [], ...byId(poolSpec, id), '--format=json'))).map(
      ({ name }) => name,
    );
  }

  async removeSnapshotInTrash(poolSpec: PoolSpec, id: string, name: string): Promise<void> {
    await this.run('snap rm', [], ...byId(poolSpec, id), `--snap=${name}`, '--no-progress');
  }
}
