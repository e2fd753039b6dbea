import type { z } from 'zod';
import { CephError, type Command, type Commands } from './rados.ts';
import { AuthKey, OkToStop, OsdMap, OsdTree, parseReply, PgDump, SafeToDestroy, Status, Versions } from './replies.ts';

/** Whether Ceph said no after checking, as opposed to failing to answer. */
export function isRefusal(error: unknown): error is CephError {
  return error instanceof CephError && ['EBUSY', 'EAGAIN'].includes(error.code);
}

/** The questions and commands that Spirula has for Ceph. */
export class Ceph {
  readonly #commands: Commands;

  constructor(commands: Commands) {
    this.#commands = commands;
  }

  status(): Promise<Status> {
    return this.#ask('mon', Status, { prefix: 'status' });
  }

  osdMap(): Promise<OsdMap> {
    return this.#ask('mon', OsdMap, { prefix: 'osd dump' });
  }

  async osdVersions(): Promise<string[]> {
    const { osd } = await this.#ask('mon', Versions, { prefix: 'versions' });
    return [...new Set(Object.keys(osd).map((text) => text.split(' ')[2] ?? text))].toSorted();
  }

  /** Throws while the manager is starting, when its list is empty or partial. */
  async pgs(): Promise<PgDump> {
    const dump = await this.#ask('mgr', PgDump, { prefix: 'pg dump', dumpcontents: ['pgs'] });
    if (!dump.pg_ready) throw new Error('The Ceph manager has no complete PG statistics yet');
    return dump;
  }

  /** Not enough alone: it says yes for some seconds after an `out`, while PGs are still recovering. */
  async safeToDestroy(osd: number): Promise<boolean> {
    const command = { prefix: 'osd safe-to-destroy', ids: [String(osd)] };
    return unlessRefused(this.#ask('mgr', SafeToDestroy, command).then((reply) => reply.safe_to_destroy.includes(osd)));
  }

  okToStop(osds: number[]): Promise<boolean> {
    return unlessRefused(
      this.#ask('mgr', OkToStop, { prefix: 'osd ok-to-stop', ids: osds.map(String) }).then((reply) => reply.ok_to_stop),
    );
  }

  async mark(osd: number, state: 'in' | 'out' | 'down'): Promise<void> {
    await this.#commands.send('mon', { prefix: `osd ${state}`, ids: [String(osd)] });
  }

  /** Without a force flag, so that Ceph checks for itself. It takes no uuid: check that just before. */
  async destroy(osd: number): Promise<void> {
    await this.#commands.send('mgr', { prefix: 'osd destroy', id: osd });
  }

  /** Frees the id of an OSD that never booted. The flag is no force: Ceph refuses any other OSD regardless. */
  async purgeNew(osd: number): Promise<void> {
    await this.#commands.send('mon', { prefix: 'osd purge-new', id: osd, yes_i_really_mean_it: true });
  }

  /** The key that ceph-volume needs. Rook deletes it after each reconcile, so ask just before each use. */
  async bootstrapKey(): Promise<string> {
    const entity = 'client.bootstrap-osd';
    const create = { prefix: 'auth get-or-create-key', entity, caps: ['mon', 'allow profile bootstrap-osd'] };
    // get-or-create alone would fail on an existing key whose caps differ.
    return (await this.#keyOf(entity)) ?? (await this.#ask('mon', AuthKey, create)).key;
  }

  async hasKey(osd: number): Promise<boolean> {
    return (await this.#keyOf(`osd.${osd}`)) !== undefined;
  }

  async removeKey(osd: number): Promise<void> {
    await this.#commands.send('mon', { prefix: 'auth rm', entity: `osd.${osd}` });
  }

  async setPrimaryAffinity(osd: number, weight: number): Promise<void> {
    await this.#commands.send('mon', { prefix: 'osd primary-affinity', id: osd, weight });
  }

  /** In TiB. */
  async crushWeight(osd: number): Promise<number | undefined> {
    const { nodes } = await this.#ask('mon', OsdTree, { prefix: 'osd tree' });
    return nodes.find(({ id }) => id === osd)?.crush_weight;
  }

  async setCrushWeight(osd: number, weight: number): Promise<void> {
    await this.#commands.send('mon', { prefix: 'osd crush reweight', name: `osd.${osd}`, weight });
  }

  async #keyOf(entity: string): Promise<string | undefined> {
    try {
      return (await this.#ask('mon', AuthKey, { prefix: 'auth get-key', entity })).key;
    } catch (error) {
      if (error instanceof CephError && error.code === 'ENOENT') return undefined;
      throw error;
    }
  }

  async #ask<T>(to: 'mon' | 'mgr', schema: z.ZodType<T>, command: Command): Promise<T> {
    return parseReply(schema, await this.#commands.send(to, command));
  }
}

function unlessRefused(answer: Promise<boolean>): Promise<boolean> {
  return answer.catch((error: unknown) => {
    if (isRefusal(error)) return false;
    throw error;
  });
}
