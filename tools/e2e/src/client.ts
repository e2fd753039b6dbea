import { createHash, randomBytes, randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import koffi from 'koffi';

const objectBytes = 64 * 1024;
const library = koffi.load('librados.so.2');

/** Calls librados off the main thread, and throws on a negative result. */
function bind(prototype: string): (...args: unknown[]) => Promise<number> {
  const call = promisify(library.func(prototype).async) as (...args: unknown[]) => Promise<number | undefined>;
  return async (...args) => {
    const code = (await call(...args)) ?? 0;
    if (code < 0) throw new Error(`${prototype} returned ${code}`);
    return code;
  };
}

const create = bind('int rados_create(_Out_ void **, const char *)');
const readConfig = bind('int rados_conf_read_file(void *, const char *)');
const configure = bind('int rados_conf_set(void *, const char *, const char *)');
const connect = bind('int rados_connect(void *)');
const openPool = bind('int rados_ioctx_create(void *, const char *, _Out_ void **)');
const write = bind('int rados_write_full(void *, const char *, const void *, size_t)');
const read = bind('int rados_read(void *, const char *, _Out_ void *, size_t, uint64_t)');
const remove = bind('int rados_remove(void *, const char *)');

const checksum = (data: Buffer): string => createHash('sha256').update(data).digest('hex');

/** A user of the cluster. It writes random objects, and remembers the checksum of each one that Ceph acknowledged. */
export class Client {
  readonly #pools: unknown[];
  readonly #acknowledged = new Map<string, { pool: unknown; sum: string }>();

  private constructor(pools: unknown[]) {
    this.#pools = pools;
  }

  /** Returns a client that writes to each of the pools in turn. */
  static async open(...pools: string[]): Promise<Client> {
    const cluster = [null];
    await create(cluster, 'admin');
    await readConfig(cluster[0], '/etc/ceph/ceph.conf');
    await configure(cluster[0], 'rados_osd_op_timeout', '120');
    await connect(cluster[0]);
    const contexts = pools.map(() => [null]);
    for (const [index, pool] of pools.entries()) await openPool(cluster[0], pool, contexts[index]);
    return new Client(contexts.flat());
  }

  get acknowledged(): number {
    return this.#acknowledged.size;
  }

  async write(count: number): Promise<void> {
    for (let index = 0; index < count; index++) {
      const [name, data] = [randomUUID(), randomBytes(objectBytes)];
      const pool = this.#pools[this.#acknowledged.size % this.#pools.length];
      await write(pool, name, data, data.length);
      this.#acknowledged.set(name, { pool, sum: checksum(data) });
    }
  }

  /** Keeps writing for as long as `work` takes. A write that fails makes this fail. */
  async writeDuring<T>(work: () => Promise<T>, everyMs = 200): Promise<{ result: T; written: number }> {
    const before = this.#acknowledged.size;
    const done = new AbortController();
    const load = async (): Promise<void> => {
      while (!done.signal.aborted) await Promise.all([this.write(1), sleep(everyMs)]);
    };
    const [result] = await Promise.all([work().finally(() => done.abort()), load()]);
    return { result, written: this.#acknowledged.size - before };
  }

  /** Deletes all but the first objects, so that later drains in the same lab do not grow ever longer. */
  async trim(keep: number): Promise<void> {
    for (const [name, { pool }] of [...this.#acknowledged].slice(keep)) {
      await remove(pool, name);
      this.#acknowledged.delete(name);
    }
  }

  async verify(): Promise<{ acknowledged: number; intact: number }> {
    let intact = 0;
    for (const [name, { pool, sum }] of this.#acknowledged) {
      const buffer = Buffer.alloc(objectBytes + 1);
      const size = await read(pool, name, buffer, buffer.length, 0).catch(() => 0);
      if (checksum(buffer.subarray(0, size)) === sum) intact++;
    }
    return { acknowledged: this.#acknowledged.size, intact };
  }
}
