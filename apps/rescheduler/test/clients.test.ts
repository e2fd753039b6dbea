import type { Kind } from '@spirula/api';
import { cluster, metadata } from '@spirula/api/fixtures';
import type { Outcome } from '@spirula/bus';
import { CephError, type RbdImage, type Watcher } from '@spirula/ceph';
import type { ConfigMap } from '@spirula/kube';
import { describe, expect, test } from 'vitest';
import { decide, type Facts, type Surroundings } from '../src/clients/decide.ts';
import { ClientRecorder } from '../src/clients/reconcile.ts';
import { type RecordedClient, clientsIn } from '../src/clients/records.ts';
import type { RbdVolume } from '../src/clients/volumes.ts';
import type { Rescheduler } from '../src/context.ts';
import type { Pod } from '../src/kinds.ts';
import { node, pod } from './helpers.ts';

const n1 = node('n1', { addresses: { InternalIP: '192.0.2.1' } });
const n2 = node('n2', { addresses: { InternalIP: '192.0.2.2' } });
const kernel = (client: string): Watcher => ({ client, kernel: true });
const [a, b] = [kernel('198.51.100.1:0/1'), kernel('198.51.100.1:0/2')];
const tool = { client: '198.51.100.1:0/3', kernel: false };

describe("which watcher is the node's", () => {
  interface Change extends Partial<Surroundings>, Partial<Pick<Facts, 'recorded'>> {
    volume?: Partial<RbdVolume>;
  }
  const seen = (watcher: Watcher, more: Partial<RecordedClient>): RecordedClient[] => [
    { volume: 'other', ...watcher, pods: [], node: 'n1', bootId: 'first', ...more },
  ];
  const shared: Change = { volume: { access: 'manyNodes' }, attached: ['v', 'v'] };
  const nbd = { client: '198.51.100.1:0/4', kernel: false };
  const byNbd: Change = { volume: { mounter: 'nbd' }, recorded: seen(tool, { volume: 'v', pods: ['p'] }) };
  const [at1, at2] = [kernel('192.0.2.1:0/1'), kernel('192.0.2.2:0/1')];

  test.each<[string, Watcher[], Change, Watcher | undefined]>([
    ['the only one, at any address', [a], {}, a],
    ['not rbd-mirror beside it', [tool, a], {}, a],
    ['nor rbd-mirror alone', [tool], {}, undefined],
    ['but rbd-nbd, where that maps it', [tool], { volume: { mounter: 'nbd' } }, tool],
    ['and still, while it is alone', [tool], byNbd, tool],
    ['or its successor', [nbd], byNbd, nbd],
    ['but no longer once a second program shows, since the first may be rbd-mirror', [tool, nbd], byNbd, undefined],
    ['nor a program that watches another image too', [tool], { ...byNbd, recorded: seen(tool, {}) }, undefined],
    ['neither of two at one address', [a, b], shared, undefined],
    ["unless the other is known as another node's", [a, b], { ...shared, recordedClients: seen(a, { node: 'n2' }) }, b],
    ['or one is known from another volume', [a, b], { ...shared, recorded: seen(a, {}) }, a],
    ["or each is at a Node's own address", [at2, at1], shared, at1],
    ['which an address that was translated puts in doubt', [a, at1], shared, undefined],
    ['not the only one, while two nodes have the volume', [a], shared, undefined],
    ['not one that lingers from before a reboot', [a], { recorded: seen(a, { bootId: 'earlier' }) }, undefined],
  ])('%s', (_, watchers, { volume, recorded = [], ...around }, found) => {
    const location = { in: 'thisCluster', image: { pool: 'rbd', namespace: '', name: 'v' } } as const;
    const recordedClients = decide({
      node: n1,
      pods: ['p'],
      recorded,
      mappings: [
        { volume: { name: 'v', location, mounter: 'kernel', access: 'oneNode', ...volume }, pods: ['p'], watchers },
      ],
      surroundings: { nodes: [n1, n2], recordedClients: [], attached: [], ...around },
    });
    expect(recordedClients.map(({ client }) => client)).toEqual(found ? [found.client] : []);
  });
});

const using = (claimName: string, name = claimName): Pod =>
  pod(name, { volumes: [{ name: 'data', persistentVolumeClaim: { claimName } }] });

/** One node, on which each claim is bound to a volume and an image of its own name. */
class Site {
  node = n1;
  pods = [using('v')];
  record?: ConfigMap;
  watchersOf: (image: string) => Watcher[] = () => [a];
  /** The questions to Ceph, the reads of volumes, and the writes. */
  work: string[] = [];
  readonly #recorder = new ClientRecorder();
  readonly #ceph = {
    watchersOf: async ({ name }: RbdImage): Promise<Watcher[]> => {
      this.work.push(`ask ${name}`);
      return this.watchersOf(name);
    },
  };

  get clients(): string[] {
    return clientsIn(this.record).map(({ volume, client }) => `${volume} ${client}`);
  }

  pass(): Promise<Outcome> {
    this.work = [];
    const write = (record?: ConfigMap): void => void (this.work.push('write'), (this.record = record));
    const kube = {
      get: async ({ kind }: Kind, _: string, name: string): Promise<unknown> => this.#get(kind, name),
      list: async (): Promise<unknown[]> => [],
      listRaw: async (): Promise<object> => ({ items: this.pods }),
      create: async (_: Kind, record: ConfigMap): Promise<void> => write(record),
      replace: async (_: Kind, __: ConfigMap, record: ConfigMap): Promise<void> => write(record),
      remove: async (): Promise<void> => write(),
    };
    const connections = {
      to: async (): Promise<object> => ({ ceph: this.#ceph, monHost: '' }),
      forget: (): unknown => this.work.push('reconnect'),
    };
    const context = { kube, connections, log: { warn: (): unknown => this.work.push('warn') } };
    return this.#recorder.reconcile(context as unknown as Rescheduler, {
      kind: 'clients',
      namespace: 'ns',
      name: 'main.n1',
    });
  }

  #get(kind: string, name: string): unknown {
    if (kind === 'OsdCluster') return cluster();
    if (kind === 'Node') return this.node;
    if (kind === 'ConfigMap') return name === 'spirula-clients.main.n1' ? this.record : undefined;
    if (kind === 'PersistentVolumeClaim') return { spec: { volumeName: name } };
    this.work.push(`read ${name}`);
    const volumeAttributes = { clusterID: 'ns', pool: 'rbd', staticVolume: 'true' };
    const csi = { driver: 'rbd.csi.ceph.com', volumeHandle: name, volumeAttributes };
    return { metadata: metadata(name), spec: { accessModes: ['ReadWriteOnce'], csi } };
  }
}

describe('the record', () => {
  async function recorded(): Promise<Site> {
    const site = new Site();
    expect([await site.pass(), site.clients]).toEqual(['done', [`v ${a.client}`]]);
    return site;
  }

  test('costs no question and no write while nothing changes, and one of each for a new volume', async () => {
    const site = await recorded();
    await site.pass();
    expect(site.work).toEqual([]);
    site.pods.push(using('w'));
    await site.pass();
    expect(site.work).toEqual(['read w', 'ask w', 'write']);
  });

  test.each<[string, Partial<Site>]>([
    ['a new pod', { pods: [using('v', 'successor')] }],
    ['a reboot', { node: node('n1', { bootID: 'second' }) }],
  ])('follows the client through %s', async (_, change) => {
    const site = Object.assign(await recorded(), change, { watchersOf: () => [b] });
    await site.pass();
    expect(site.clients).toEqual([`v ${b.client}`]);
  });

  test("is corrected when a pod starts again, since the watcher that was taken may have been the last boot's", async () => {
    const { status, ...rest } = using('v');
    const pods = [{ ...rest, status: { ...status, containerStatuses: [{ restartCount: 1 }] } }];
    const site = Object.assign(await recorded(), { pods, watchersOf: () => [b] });
    await site.pass();
    expect(site.clients).toEqual([`v ${b.client}`]);
  });

  test('goes with the last pod', async () => {
    const site = Object.assign(await recorded(), { pods: [] });
    await site.pass();
    expect(site.record).toBeUndefined();
  });

  test('stays as it is once the node is silent', async () => {
    const site = Object.assign(await recorded(), { node: node('n1', { ready: 'Unknown' }), pods: [using('w')] });
    await site.pass();
    expect([site.work, site.clients]).toEqual([[], [`v ${a.client}`]]);
  });

  test('does not take a watcher that was seen after the pod had left', async () => {
    const site = new Site();
    site.watchersOf = () => ((site.pods = []), [b]);
    await site.pass();
    expect(site.clients).toEqual([]);
  });

  test('is tried for less and less often while no watcher shows', async () => {
    const site = Object.assign(new Site(), { watchersOf: () => [] });
    const waits: number[] = [];
    for (let next = await site.pass(); next !== 'done'; next = await site.pass()) waits.push(next.againInMs / 1000);
    expect([waits, site.work]).toEqual([
      [1, 2, 4, 8, 16, 32, 64, 128],
      ['ask v', 'warn'],
    ]);
  });

  const timeout = (): never => {
    throw new CephError('Listing the watchers', -110);
  };

  test('of one volume does not wait for that of another', async () => {
    const site = Object.assign(new Site(), { pods: [using('stuck'), using('v')] });
    site.watchersOf = (image) => (image === 'stuck' ? timeout() : [a]);
    await expect(site.pass()).rejects.toThrow('ETIMEDOUT');
    expect(site.clients).toEqual([`v ${a.client}`]);
    expect(site.work).not.toContain('reconnect');
  });

  test('is tried over a new connection if the old one has never been let at an image', async () => {
    const site = Object.assign(new Site(), { watchersOf: timeout });
    await expect(site.pass()).rejects.toThrow('ETIMEDOUT');
    expect(site.work).toContain('reconnect');
  });
});
