import { copyFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type Argv, CommandError, type RunResult } from '@spirula/runtime/exec';
import { build } from 'esbuild';
import { gateway, guestPort, nodeAddress, nodeName, podRange } from '../addresses.ts';
import { guestInit, umlCommand } from '../guest/boot.ts';
import { inside, share } from '../paths.ts';
import { ExecResult } from '../protocol.ts';
import { until } from '../until.ts';
import { onOneCpu } from './cpus.ts';
import { inRoot, type Processes } from './processes.ts';

const kubeletConfig = {
  apiVersion: 'kubelet.config.k8s.io/v1beta1',
  kind: 'KubeletConfiguration',
  cgroupDriver: 'cgroupfs',
  cgroupsPerQOS: false,
  enforceNodeAllocatable: [],
  failSwapOn: false,
  makeIPTablesUtilChains: false,
  localStorageCapacityIsolation: false,
  resolvConf: '',
  authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
  authorization: { mode: 'AlwaysAllow' },
};

/** The User-Mode Linux guests. */
export class Nodes {
  readonly names: string[];
  readonly #processes: Processes;
  readonly #dns: boolean;

  constructor(processes: Processes, count: number, dns: boolean) {
    this.#dns = dns;
    this.#processes = processes;
    this.names = Array.from({ length: count }, (_, i) => nodeName(i + 1));
  }

  async startAll(): Promise<void> {
    await copyFile(guestInit, join(share, 'init.sh'));
    const dns = this.#dns && { clusterDNS: [gateway], clusterDomain: 'cluster.local' };
    await writeFile(join(share, 'kubelet.json'), JSON.stringify({ ...kubeletConfig, ...dns }));
    await build({
      entryPoints: [join(import.meta.dirname, '../guest/server.ts')],
      outfile: join(share, 'server.mjs'),
      bundle: true,
      platform: 'node',
      format: 'esm',
    });
    await Promise.all(this.names.map((name) => this.#create(name)));
  }

  async #create(name: string): Promise<void> {
    const index = this.#indexOf(name);
    await inRoot('ip', 'tuntap', 'add', name, 'mode', 'tap');
    await inRoot('ip', 'link', 'set', name, 'master', 'br0', 'up');
    // A pod's packets to a Service come back through the same port if the Service's pod is on its own node.
    await inRoot('bridge', 'link', 'set', 'dev', name, 'hairpin', 'on');
    await inRoot('ip', 'route', 'add', podRange(index), 'via', nodeAddress(index));
    const command = umlCommand(index, [
      'mem=3G',
      `umid=${name}`,
      `ubd0=${inside.state}/${name}.cow,${inside.parts}/base.img`,
      `vec0:transport=tap,ifname=${name},mac=02:00:00:00:01:0${index},depth=128,gro=1`,
      `ADDRESS=${nodeAddress(index)}`,
      `GATEWAY=${gateway}`,
      `PODS=${podRange(index)}`,
    ]);
    await this.#processes.start(name, [...onOneCpu(index), ...command], { TMPDIR: '/dev/shm' });
    await this.start(name);
  }

  async start(name: string): Promise<void> {
    this.#indexOf(name);
    this.#processes.resume(name);
    await until(`${name} to boot`, () => this.run(name, ['true']));
    await until(`${name} to be Ready`, () => inRoot('kubectl', 'wait', '--for=condition=Ready', `node/${name}`), {
      everyMs: 1000,
    });
  }

  /** Cuts the power. */
  async stop(name: string): Promise<void> {
    this.#indexOf(name);
    await this.#processes.stop(name);
  }

  async attempt(name: string, argv: Argv, input?: string): Promise<RunResult> {
    const url = `http://${nodeAddress(this.#indexOf(name))}:${guestPort}`;
    const response = await fetch(url, {
      method: 'POST',
      body: JSON.stringify({ argv, input }),
      // A kept connection would outlive a power cut.
      headers: { connection: 'close' },
    }).catch((cause: unknown) => {
      throw new Error(`${name} does not answer`, { cause });
    });
    return ExecResult.parse(await response.json());
  }

  async run(name: string, argv: Argv): Promise<string> {
    const result = await this.attempt(name, argv);
    if (result.code !== 0) throw new CommandError(`${argv[0]} on ${name}`, result);
    return result.stdout;
  }

  #indexOf(name: string): number {
    if (!this.names.includes(name)) throw new Error(`The lab has no node "${name}". It has: ${this.names.join(', ')}.`);
    return this.names.indexOf(name) + 1;
  }
}
