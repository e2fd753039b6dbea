import { constants } from 'node:os';
import { promisify } from 'node:util';
import koffi from 'koffi';
import pLimit from 'p-limit';
import { noteAct } from './commands.ts';

export interface Credentials {
  /** The value of Ceph's mon_host setting. */
  monHost: string;
  /** The cephx user with its prefix, as in client.admin. */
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

/** The transport for Ceph commands, on which the rest of this library is built. */
export interface Commands {
  send(to: 'mon' | 'mgr', command: Command): Promise<string>;
  /** Sends a command whose reply is not text. */
  sendForBytes?(to: 'mon' | 'mgr', command: Command): Promise<Buffer>;
  /**
   * Runs `work` with the connection's handle, for other librados or librbd calls, which `work` must make one at a time.
   * The connection stays open until `work` has ended.
   */
  withHandle?<T>(work: (handle: unknown) => Promise<T>): Promise<T>;
}

/** How long a caller waits for Ceph's answer. */
const deadlineMs = 10_000;
/**
 * How long librados waits for Ceph's answer. It exceeds `deadlineMs`, so that the connection is muted (see `#mute`)
 * before librados gives up.
 */
const libradosTimeoutMs = 15_000;

/**
 * Each call blocks one of Node's pool threads, and koffi throws once 256 calls are waiting for a thread. So calls
 * wait here instead, and a command's deadline counts from when it has a thread. One thread is kept free for muting.
 */
const onThread = pLimit(Math.max(3, (Number(process.env.UV_THREADPOOL_SIZE) || 4) - 1));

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

interface Answer {
  code: number;
  reply: Buffer;
  /** The daemon's status line. */
  said: string;
}

/**
 * Exits the process. A process that was frozen past librados' timeout could not mute its connection, so a late reply
 * may already have damaged its memory, and it must not act again. Services keep no state, so a restart loses nothing.
 */
function endProcess({ prefix }: Command): never {
  console.error(`This process stood still while "${prefix}" timed out, which may have damaged its memory. It ends.`);
  process.exit(1);
}

let loaded: Library | undefined;

/** One long-lived librados connection. A command takes under a millisecond, while a `ceph` process takes hundreds. */
export class Rados implements Commands {
  readonly #library: Library;
  readonly #handle: unknown;
  readonly #inFlight = new Set<Promise<unknown>>();
  /**
   * Manager commands run one at a time. A manager that does not answer then holds only one thread, which leaves the
   * other threads to the monitors and to other clusters.
   */
  readonly #oneForManager = pLimit(1);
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
    const settings = {
      mon_host: monHost,
      key,
      keyring: '/dev/null',
      client_mount_timeout: String(deadlineMs / 1000),
      rados_mon_op_timeout: String(libradosTimeoutMs / 1000),
      rados_osd_op_timeout: String(deadlineMs / 1000),
      // 0 is the default. Setting it makes the connect fail with a librados that lacks the option, which `#mute` needs.
      ms_inject_socket_failures: '0',
    };
    const refused = Object.entries(settings)
      .map(([name, value]) => library.set(handle[0], name, value))
      .find((code) => code < 0);
    const connected = refused ?? (await onThread(() => library.connect(handle[0])));
    if (connected >= 0) return new Rados(library, handle[0]);
    await onThread(() => library.shutdown(handle[0]));
    throw new CephError(`Connecting to ${monHost} as ${user}`, connected);
  }

  async send(to: 'mon' | 'mgr', command: Command): Promise<string> {
    return (await this.sendForBytes(to, command)).toString();
  }

  async sendForBytes(to: 'mon' | 'mgr', command: Command): Promise<Buffer> {
    const { code, reply, said } = await new Promise<Answer>((answer, fail) => {
      const call = (): Promise<void> => onThread(() => this.#call(to, command, answer));
      (to === 'mgr' ? this.#oneForManager(call) : call()).catch(fail);
    });
    // Not only negative results are errors: when the manager does not answer in time, the errno is positive.
    const what = `"${command.prefix}" to the ${to === 'mon' ? 'monitors' : 'manager'}`;
    const error = code === 0 ? undefined : new CephError(what, code, said.trim());
    noteAct(command, error);
    if (error) throw error;
    return reply;
  }

  withHandle<T>(work: (handle: unknown) => Promise<T>): Promise<T> {
    return onThread(() => {
      if (this.#closed) throw new CephError('A call of librados', -constants.errno.ENOTCONN);
      const call = work(this.#handle);
      this.#inFlight.add(call);
      return call.finally(() => this.#inFlight.delete(call));
    });
  }

  get closed(): boolean {
    return this.#closed;
  }

  /**
   * Closes the connection after the commands in flight have ended. A shutdown during a command would crash the process.
   */
  async close(): Promise<void> {
    if (this.#closed) return;
    this.#closed = true;
    await Promise.allSettled(this.#inFlight);
    await onThread(() => this.#library.shutdown(this.#handle));
  }

  /**
   * Gives `answer` Ceph's answer, or a timeout at the deadline, and returns only when librados has freed the thread.
   *
   * A command that times out in librados is not forgotten. It is sent when a manager is back, however much later that
   * is, and the manager's reply is written through pointers into the stack of the call that has long since returned.
   * The connection cannot be shut down beneath a call, so at the deadline it is muted instead.
   */
  async #call(to: 'mon' | 'mgr', command: Command, answer: (answer: Answer) => void): Promise<void> {
    if (this.#closed) throw new CephError(command.prefix, -constants.errno.ENOTCONN);
    const started = performance.now();
    let muted = false;
    const giveUp = async (): Promise<void> => {
      const muting = this.#mute(to);
      void this.close();
      await muting;
      // If this timer ran so late that librados has given up, the call is about to return, and is handled below.
      muted = performance.now() - started < libradosTimeoutMs;
      if (muted) answer({ code: constants.errno.ETIMEDOUT, reply: Buffer.alloc(0), said: '' });
    };
    const deadline = setTimeout(() => void giveUp(), deadlineMs);
    const answered = await this.#command(to, command).finally(() => clearTimeout(deadline));
    // A positive ETIMEDOUT is librados' own timeout for the manager. A negative errno from the manager is a reply.
    if (answered.code === constants.errno.ETIMEDOUT && !muted) endProcess(command);
    if (Math.abs(answered.code) === constants.errno.ETIMEDOUT) void this.close();
    answer(answered);
  }

  /**
   * Makes librados shut each socket down as soon as it reads or writes, so that no new connection can be made. A reply
   * that reaches the manager's present socket would still be read, so one more command is written to end that socket.
   * Ceph's ms_blackhole_mgr would be simpler, but its messenger ignores that option.
   */
  async #mute(to: 'mon' | 'mgr'): Promise<void> {
    this.#library.set(this.#handle, 'ms_inject_socket_failures', '1');
    if (to === 'mon') return;
    this.#library.set(this.#handle, 'rados_mon_op_timeout', '1');
    await this.#command('mgr', { prefix: 'pg stat' });
  }

  async #command(to: 'mon' | 'mgr', command: Command): Promise<Answer> {
    const [output, outputSize, status, statusSize] = [[null], [0], [null], [0]];
    const json = JSON.stringify({ format: 'json', ...command });
    const call = this.#library[to](this.#handle, [json], 1, null, 0, output, outputSize, status, statusSize);
    this.#inFlight.add(call);
    const code = await call.finally(() => this.#inFlight.delete(call));
    return { code, reply: this.#take(output[0], outputSize[0]), said: this.#take(status[0], statusSize[0]).toString() };
  }

  #take(buffer: unknown, size = 0): Buffer {
    if (!buffer) return Buffer.alloc(0);
    const bytes = Buffer.from(koffi.decode(buffer, 'uint8_t', Number(size)) as Uint8Array);
    this.#library.free(buffer);
    return bytes;
  }
}
