import { constants } from 'node:os';
import { promisify } from 'node:util';
import koffi from 'koffi';
import { noteAct } from './commands.ts';

export interface Credentials {
  /** The value of Ceph's mon_host setting. */
  monHost: string;
  /** With its prefix, as in client.admin. */
  user: string;
  key: string;
}

/** Ceph answered with an error, or did not answer in time. */
export class CephError extends Error {
  /** The errno's name, such as EBUSY. */
  readonly code: string;

  constructor(what: string, errno: number, said = '') {
    const code =
      Object.entries(constants.errno).find(([, value]) => value === Math.abs(errno))?.[0] ?? `errno ${errno}`;
    super(`${what} failed with ${code}${said === '' ? '' : `: ${said}`}`);
    this.code = code;
  }
}

export interface Command {
  prefix: string;
  [argument: string]: unknown;
}

/** What everything else in this library is built on. */
export interface Commands {
  send(to: 'mon' | 'mgr', command: Command): Promise<string>;
  /** For a reply that is not text. */
  sendForBytes?(to: 'mon' | 'mgr', command: Command): Promise<Buffer>;
}

const timeoutSeconds = 10;

type Call = (...args: unknown[]) => number;
type AsyncCall = (...args: unknown[]) => Promise<number>;
interface Library {
  create: Call;
  set: Call;
  free: Call;
  connect: AsyncCall;
  shutdown: AsyncCall;
  mon: AsyncCall;
  mgr: AsyncCall;
}

function loadLibrary(): Library {
  const library = koffi.load('librados.so.2');
  const inPool = (prototype: string): AsyncCall => promisify(library.func(prototype).async) as AsyncCall;
  const command = (name: string): AsyncCall =>
    inPool(
      `int ${name}(void *, const char **, size_t, const char *, size_t, _Out_ void **, _Out_ size_t *, _Out_ void **, _Out_ size_t *)`,
    );
  return {
    create: library.func('int rados_create2(_Out_ void **, const char *, const char *, uint64_t)'),
    set: library.func('int rados_conf_set(void *, const char *, const char *)'),
    free: library.func('void rados_buffer_free(void *)'),
    connect: inPool('int rados_connect(void *)'),
    shutdown: inPool('void rados_shutdown(void *)'),
    mon: command('rados_mon_command'),
    mgr: command('rados_mgr_command'),
  };
}

let loaded: Library | undefined;

/** One long-lived librados connection. A command costs under a millisecond, against hundreds for a `ceph` process. */
export class Rados implements Commands {
  readonly #library: Library;
  readonly #handle: unknown;
  readonly #inFlight = new Set<Promise<unknown>>();
  #closed = false;

  private constructor(library: Library, handle: unknown) {
    this.#library = library;
    this.#handle = handle;
  }

  static async connect({ monHost, user, key }: Credentials): Promise<Rados> {
    const library = (loaded ??= loadLibrary());
    const handle = [null];
    const created = library.create(handle, 'ceph', user, 0);
    if (created < 0) throw new CephError('Starting librados', created);
    const timeout = String(timeoutSeconds);
    const settings = {
      mon_host: monHost,
      key,
      keyring: '/dev/null',
      client_mount_timeout: timeout,
      rados_mon_op_timeout: timeout,
    };
    const refused = Object.entries(settings)
      .map(([name, value]) => library.set(handle[0], name, value))
      .find((code) => code < 0);
    const connected = refused ?? (await library.connect(handle[0]));
    if (connected >= 0) return new Rados(library, handle[0]);
    await library.shutdown(handle[0]);
    throw new CephError(`Connecting to ${monHost} as ${user}`, connected);
  }

  async send(to: 'mon' | 'mgr', command: Command): Promise<string> {
    return (await this.sendForBytes(to, command)).toString();
  }

  async sendForBytes(to: 'mon' | 'mgr', command: Command): Promise<Buffer> {
    if (this.#closed) throw new CephError(command.prefix, -constants.errno.ENOTCONN);
    const [output, outputSize, status, statusSize] = [[null], [0], [null], [0]];
    const json = JSON.stringify({ format: 'json', ...command });
    const call = this.#library[to](this.#handle, [json], 1, null, 0, output, outputSize, status, statusSize);
    this.#inFlight.add(call);
    const code = await call.finally(() => this.#inFlight.delete(call));
    const [reply, said] = [this.#take(output[0], outputSize[0]), this.#take(status[0], statusSize[0]).toString()];
    // librados keeps a command that timed out, and sends it when a manager is back, however much later that is.
    if (Math.abs(code) === constants.errno.ETIMEDOUT) void this.close();
    // Not only negative results are errors: when the manager does not answer in time, the errno is positive.
    const what = `"${command.prefix}" to the ${to === 'mon' ? 'monitors' : 'manager'}`;
    const error = code === 0 ? undefined : new CephError(what, code, said.trim());
    noteAct(command, error);
    if (error) throw error;
    return reply;
  }

  get closed(): boolean {
    return this.#closed;
  }

  /** Waits for commands under way: shutting down beneath one would crash the process. */
  async close(): Promise<void> {
    if (this.#closed) return;
    this.#closed = true;
    await Promise.allSettled(this.#inFlight);
    await this.#library.shutdown(this.#handle);
  }

  #take(buffer: unknown, size = 0): Buffer {
    if (!buffer) return Buffer.alloc(0);
    const bytes = Buffer.from(koffi.decode(buffer, 'uint8_t', Number(size)) as Uint8Array);
    this.#library.free(buffer);
    return bytes;
  }
}
