import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, openSync, readFileSync } from 'node:fs';
import { cp, mkdir, readdir, rename, rm, writeFile } from 'node:fs/promises';
import { type AddressInfo, createServer, type Server } from 'node:net';
import { join } from 'node:path';
import { z } from 'zod';
import { buildParts, versions } from './build/parts.ts';
import { rookFolder } from './build/rook.ts';
import { backupTools, chartTools, vaultTools } from './build/tools.ts';
import { chrootArgs } from './enter.ts';
import { controlSocket, kubeconfig, logs, share, state } from './paths.ts';
import { preflight } from './preflight.ts';
import { startTimeOf } from './proc.ts';
import { step } from './progress.ts';
import { rookCopy } from './rook/manifests.ts';
import type { SupervisorOptions } from './supervisor/options.ts';
import { until } from './until.ts';

const recordFile = join(state, 'lab.json');
const Running = z.object({ pid: z.number(), startTime: z.string(), natsUrl: z.string() });
type Running = z.infer<typeof Running>;

function running(): Running | undefined {
  if (!existsSync(recordFile)) return undefined;
  const record = Running.parse(JSON.parse(readFileSync(recordFile, 'utf8')));
  return startTimeOf(record.pid) === record.startTime ? record : undefined;
}

function mustBeRunning(): Running {
  const record = running();
  if (!record) throw new Error('The lab is not running. Start it with "npm run lab -- up".');
  return record;
}

export const isUp = (): boolean => running() !== undefined && existsSync(controlSocket);

export interface LabOptions {
  nodes?: number;
  /** Ceph begins as Reef. */
  reef?: boolean;
  /** The lab has DNS and helm, and operators run as pods. */
  chart?: boolean;
  backups?: boolean;
  /** The lab's own Ceph has `hurriedSettings`, and Kubernetes gives up on a silent node a little sooner. */
  hurried?: boolean;
  /** Rook runs the monitor and the manager, beside Ceph-CSI. With 'csi-only', installing Rook and Spirula is left to the caller. */
  rook?: boolean | 'csi-only';
}

export async function up(options: LabOptions): Promise<void> {
  const { reef, chart = false, backups, hurried = false, rook, nodes = rook ? 4 : 3 } = options;
  if (isUp()) return;
  const programs = rook ? rookFolder() : undefined;
  await preflight();
  const parts = await buildParts({ reef, rook: programs });
  await down();
  await rm(state, { recursive: true, force: true });
  await mkdir(logs, { recursive: true, mode: 0o700 });
  if (chart) await cp(await chartTools(), join(state, 'bin'), { recursive: true });
  if (backups) await cp(await backupTools(), join(state, 'bin'), { recursive: true });
  if (programs !== undefined) {
    await cp(programs, rookCopy, { recursive: true, dereference: true });
    await cp(await vaultTools(), join(state, 'bin'), { recursive: true });
  }
  try {
    const title = `Start Kubernetes, NATS${rook ? '' : ', Ceph'} and ${nodes} nodes`;
    await step(title, () => launch({ parts, nodes, dns: chart, rook: Boolean(rook), hurried }));
    const flags = [...(rook === 'csi-only' ? ['--csi-only'] : []), ...(chart ? ['--as-pod'] : [])];
    if (rook && (await exec(['node', 'tools/lab/src/main.ts', 'install-rook', ...flags])) !== 0)
      throw new Error(`Rook or Ceph-CSI did not start. The lab's logs are in ${logs}.`);
  } catch (error) {
    await down();
    throw error;
  }
  console.error(`  ${await versions(parts)}`);
}

async function launch(lab: Omit<SupervisorOptions, 'apiRelayPort'>): Promise<void> {
  const relays = { api: await loopbackListener(), nats: await loopbackListener() };
  const logFile = join(logs, 'supervisor.log');
  const log = openSync(logFile, 'a');
  const supervisor = join(import.meta.dirname, 'supervisor/main.ts');
  const options = JSON.stringify({ ...lab, apiRelayPort: portOf(relays.api) });
  const child = spawn('unshare', ['-nmpf', '--mount-proc', '--kill-child', process.execPath, supervisor, options], {
    detached: true,
    stdio: ['ignore', log, log, 'ipc'],
  });
  const died = once(child, 'exit').then(() => {
    throw new Error(`The lab did not start. Its logs are in ${logs}.\n${readFileSync(logFile, 'utf8').slice(-2000)}`);
  });
  try {
    await Promise.race([died, once(child, 'message')]);
    const pid = Number(readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, 'utf8'));
    const natsUrl = `nats://127.0.0.1:${portOf(relays.nats)}`;
    await writeFile(recordFile, JSON.stringify({ pid, startTime: startTimeOf(pid), natsUrl }));
    for (const [name, listener] of Object.entries(relays)) child.send(name, listener);
    await Promise.race([died, once(child, 'message')]);
    child.disconnect();
    child.unref();
  } finally {
    for (const listener of Object.values(relays)) listener.close();
  }
}

async function loopbackListener(): Promise<Server> {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server;
}

const portOf = (server: Server): number => (server.address() as AddressInfo).port;

/** Ends the namespaces' first process, and with it every process, mount and interface. Only the logs stay. */
export async function down(): Promise<void> {
  const record = running();
  if (record) {
    process.kill(record.pid, 'SIGKILL');
    await until('the lab to end', () => running() === undefined, { timeoutMs: 60_000, everyMs: 50 });
  }
  if (existsSync(join(share, 'logs'))) await rename(join(share, 'logs'), join(logs, 'guests'));
  for (const entry of existsSync(state) ? await readdir(state) : []) {
    if (entry !== 'logs') await rm(join(state, entry), { recursive: true, force: true });
  }
}

/** Copies the logs of the lab and of its guests to a folder, whether or not the lab still runs. */
export async function saveLogs(folder: string): Promise<void> {
  if (existsSync(logs)) await cp(logs, folder, { recursive: true });
  if (existsSync(join(share, 'logs'))) await cp(join(share, 'logs'), join(folder, 'guests'), { recursive: true });
}

/** Starts a lab unless one is running, and installs Spirula in it unless it is to be `bare`. */
export async function startLab(options: LabOptions & { bare?: boolean }): Promise<void> {
  await up(options);
  if (options.bare || options.rook === 'csi-only') return;
  const deploy = ['node', 'tools/lab/src/main.ts', 'deploy', ...(options.chart ? ['--chart'] : [])];
  if ((await exec(deploy)) !== 0) throw new Error(`Spirula could not be installed. The lab's logs are in ${logs}.`);
}

/** Runs `work`. If `stops` is true, the lab is stopped afterwards, also after an error or a signal. */
export async function stoppingLab<T>(stops: boolean, work: () => Promise<T>): Promise<T> {
  const stop = async (): Promise<void> => (stops ? step('Stop the lab', down) : undefined);
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => void stop().finally(() => process.exit(130)));
  return work().finally(stop);
}

/** Runs `work` in a lab with Spirula installed. Unless it is kept, the lab is new, and goes again whatever happens. */
export function withLab(
  options: LabOptions & { keep?: boolean; bare?: boolean },
  work: () => Promise<number>,
): Promise<number> {
  return stoppingLab(!options.keep, async () => {
    if (!options.keep) await down();
    await startLab(options);
    return work();
  });
}

/** What a shell on the host needs to use kubectl and spirula against the lab. */
export function hostEnv(): Record<string, string> {
  return { KUBECONFIG: kubeconfig, SPIRULA_NATS_URL: mustBeRunning().natsUrl };
}

/** Runs a command inside the lab, on this terminal, and returns its exit code. Given `output`, what it prints goes there. */
export async function exec(argv: string[], output?: string[]): Promise<number> {
  const passed = ['TERM', 'NO_COLOR', 'CI'].flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : []));
  const command = chrootArgs(argv, Object.fromEntries(passed) as Record<string, string>);
  const child = spawn('nsenter', ['-t', String(mustBeRunning().pid), '-n', '-m', '-p', 'chroot', ...command], {
    stdio: ['inherit', output ? 'pipe' : 'inherit', 'inherit'],
  });
  child.stdout?.on('data', (text) => output?.push(String(text)));
  await once(child, 'close');
  return child.exitCode ?? 1;
}
