import { text } from 'node:stream/consumers';
import { digestOf } from '@spirula/api';
import { pause } from '@spirula/runtime';
import { hideSecrets } from '@spirula/runtime/secrets';
import { z } from 'zod';
import { interrupted, lastWords, start, type Started } from './program.ts';

export interface Repository {
  /** The repository, as restic takes it: a path, or s3:https://HOST/BUCKET. */
  location: string;
  /** The file with the password. Without one, restic reads RESTIC_PASSWORD_FILE or RESTIC_PASSWORD. */
  passwordFile?: string;
  /** This is called when a wait for another process's lock begins. */
  onLocked?: () => void;
}

export class NoRepositoryError extends Error {}
class LockedError extends Error {}

/** "unlock" removes a lock that has not been refreshed for 30 minutes. A live one may be that of a check that takes hours. */
const lockPatienceMs = 12 * 3_600_000;

interface Options {
  cwd?: string;
  env?: Record<string, string>;
  /** restic is stopped once its output matches this pattern. */
  giveUpAt?: RegExp;
}

const Reported = z.union([
  z.object({ message: z.string() }).transform(({ message }) => message),
  z.object({ error: z.object({ message: z.string() }) }).transform(({ error }) => error.message),
]);

/** Under --json, some of its errors are JSON too. */
function plain(stderr: string): string {
  return stderr.replaceAll(/^\{.*\}$/gm, (line) => {
    try {
      return Reported.parse(JSON.parse(line));
    } catch {
      return line;
    }
  });
}

/** restic misreads such a password, and its errors then repeat parts of it as a host, a port or a path. */
function hasUnencodedPassword(url = ''): boolean {
  const [, credentials = ''] = /:\/\/(.*)@/s.exec(url) ?? /^(.*)@/s.exec(url) ?? [];
  return credentials.includes(':') && /[^\w.~!$&'()*+,;=:@%-]|%(?![0-9a-f]{2})/i.test(credentials);
}

const proxies = ['HTTPS_PROXY', 'https_proxy', 'HTTP_PROXY', 'http_proxy'];

/** The restic program, on one repository. Its address and password reach it through the environment. */
export class Restic {
  /** Part of the names of its RBD snapshots. It does not change with the password in the location. */
  readonly id: string;
  /** The location without any password that it holds. */
  readonly name: string;
  readonly #location: string;
  readonly #env: Record<string, string>;
  readonly #onLocked: Repository['onLocked'];
  /** Since when the repository has been locked. The volumes of a run share it, so that they do not each wait anew. */
  #lockedSince?: number;

  constructor({ location, passwordFile, onLocked }: Repository) {
    this.#onLocked = onLocked;
    this.#location = location;
    this.id = digestOf(location.replace(/\/\/[^/]*@/, '//')).slice(0, 8);
    this.name = hideSecrets(location);
    this.#env = { RESTIC_REPOSITORY: location, TZ: 'UTC', ...(passwordFile && { RESTIC_PASSWORD_FILE: passwordFile }) };
  }

  /** Another repository, in a folder of this one, with the same password. */
  within(folder: string): Restic {
    return new Restic({ location: `${this.#location}/${folder}`, passwordFile: this.#env.RESTIC_PASSWORD_FILE });
  }

  start(args: string[], { cwd, env }: Options = {}): Started {
    interrupted.throwIfAborted();
    const started = start(['restic', '--retry-lock=0s', ...args], { ...this.#env, ...env }, cwd);
    started.child.stdin.end();
    return started;
  }

  /** Returns what it printed. */
  run(args: string[], options: Options = {}): Promise<string> {
    const once = (): Promise<string> => this.#runOnce(args, options);
    return args.includes('--no-lock') ? once() : this.whenUnlocked(once);
  }

  /**
   * Tries the work again for as long as the repository is locked. restic never passes over the lock of a process that
   * was killed, so this has it remove the stale locks. Those are the old ones, and those of this host whose process is gone.
   */
  async whenUnlocked<T>(work: () => Promise<T>): Promise<T> {
    for (let tries = 0; ; tries++) {
      try {
        const result = await work();
        this.#lockedSince = undefined;
        return result;
      } catch (error) {
        if (!(error instanceof LockedError)) throw error;
        if (this.#lockedSince === undefined) this.#onLocked?.();
        this.#lockedSince ??= Date.now();
        if (Date.now() - this.#lockedSince > lockPatienceMs) throw error;
      }
      await pause(Math.min(tries, 30) * 2000 * Math.random(), interrupted);
      await this.#runOnce(['unlock'], {});
    }
  }

  async #runOnce(args: string[], { giveUpAt, ...options }: Options): Promise<string> {
    const started = this.start(args, options);
    let said = '';
    if (giveUpAt)
      started.child.stderr.on('data', (more: string) => {
        said = (said + more).slice(-8000);
        if (giveUpAt.test(said)) started.child.kill('SIGINT');
      });
    const [output] = await Promise.all([text(started.child.stdout), this.finish(started, args[0] ?? '')]);
    return output;
  }

  /** Throws unless it succeeds, with the cause and the fix. */
  async finish({ ended }: Started, verb: string): Promise<void> {
    const { code, stderr } = await ended;
    if (code === 0) return;
    interrupted.throwIfAborted();
    const said = plain(stderr).replaceAll(/^.*signal interrupt.*$|^.*context canceled.*$/gm, '');
    if (code === 127) throw new Error(lastWords(said));
    if (/unknown flag/.test(said)) throw new Error('This restic is too old. Install 0.17.1 or later.');
    if (code === 12 || /wrong password/.test(said))
      throw new Error(`The password does not open the repository ${this.name}. Give the one that it was made with.`);
    if (code === 10 || /specified bucket does not exist/.test(said))
      throw new NoRepositoryError(`There is no repository at ${this.name}. Check its address.`);
    if (code === 11)
      throw new LockedError(
        `Another process is still at work on ${this.name}, and has locked it. Try again when it has ended.`,
      );
    const [cause] =
      /^.*(dial tcp|connection (refused|reset)|i\/o timeout|x509|tls:|Access Denied|Access Key|signature).*$/im.exec(
        said,
      ) ?? [];
    if (cause !== undefined)
      throw new Error(
        `The repository ${this.name} cannot be reached. Check its address and its S3 keys. restic said: ${this.#quote(cause)}`,
      );
    if (
      /repository (contains errors|is damaged)|ciphertext verification|invalid data returned|damaged pack/.test(said)
    ) {
      const pack = /pack ([0-9a-f]{8})/.exec(said)?.[1];
      const fix =
        'Run "restic check --read-data" and make the repairs that it names, then "spirula backup run" and "spirula backup verify"';
      throw new Error(`The repository ${this.name} is damaged${pack ? `, in the pack ${pack}` : ''}. ${fix}.`);
    }
    throw new Error(`restic ${verb} failed: ${this.#quote(said)}`);
  }

  #quote(said: string): string {
    const misread = hasUnencodedPassword(/\bhttps?:\/\/.*/s.exec(this.#location)?.[0])
      ? "the repository's address"
      : proxies.find((name) => /proxy/i.test(said) && hasUnencodedPassword(process.env[name]));
    return misread === undefined
      ? lastWords(said)
      : `[hidden], since it may hold part of a password. Percent-encode the user and the password in ${misread}: %2F for a slash, %25 for a percent sign and %40 for an at sign.`;
  }
}
