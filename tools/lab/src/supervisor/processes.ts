import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { run } from '@spirula/runtime/exec';
import { chrootArgs } from '../enter.ts';
import { logs } from '../paths.ts';
import type { Description } from '../protocol.ts';

const restartDelayMs = 1000;

interface Daemon {
  args: string[];
  wanted: boolean;
  child?: ChildProcess;
}

/** Runs a command in the lab's file system to its end. */
export function inRoot(...argv: string[]): Promise<string> {
  return run(['chroot', ...chrootArgs(argv)]);
}

/** The lab's daemons, by name. One that ends is started again, as a kubelet or systemd would. */
export class Processes {
  readonly #daemons = new Map<string, Daemon>();

  async start(name: string, argv: string[], env: Record<string, string> = {}): Promise<void> {
    if (this.#daemons.has(name)) await this.stop(name);
    this.#daemons.set(name, { args: chrootArgs(argv, env), wanted: false });
    this.resume(name);
  }

  resume(name: string): void {
    const daemon = this.#find(name);
    daemon.wanted = true;
    if (daemon.child) return;
    const log = openSync(join(logs, `${name}.log`), 'a');
    // Its own process group, because a guest is many processes and must go as one.
    daemon.child = spawn('chroot', daemon.args, { stdio: ['ignore', log, log], detached: true });
    closeSync(log);
    daemon.child.on('exit', () => {
      daemon.child = undefined;
      setTimeout(() => daemon.wanted && this.resume(name), restartDelayMs);
    });
  }

  /** Kills with SIGKILL and waits for the end. */
  async stop(name: string): Promise<void> {
    const daemon = this.#find(name);
    daemon.wanted = false;
    if (daemon.child?.pid === undefined) return;
    const ended = once(daemon.child, 'exit');
    process.kill(-daemon.child.pid, 'SIGKILL');
    await ended;
  }

  list(): Description['processes'] {
    return [...this.#daemons].map(([name, { child }]) => ({ name, pid: child?.pid }));
  }

  #find(name: string): Daemon {
    const daemon = this.#daemons.get(name);
    if (!daemon) throw new Error(`The lab has no process "${name}". It has: ${[...this.#daemons.keys()].join(', ')}.`);
    return daemon;
  }
}
