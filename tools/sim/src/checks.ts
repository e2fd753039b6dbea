import { annotations, osdIdsOf, type OsdOperation } from '@spirula/api';
import type { SpirulaEvent } from '@spirula/bus';
import { dig } from '@spirula/storage-spec';
import { minSize, type Osd, osdsOf, size } from './models/cluster.ts';
import type { Disk } from './models/disks.ts';
import type { Pod, Stored } from './models/objects.ts';
import type { Operation, Stage } from './stage.ts';

/** Nobody can know of a failure sooner than Ceph's peers notice it and its manager hears of it. */
const blindMs = 3500;
/** This limit is many times what the longest workflow needs. */
const maxDeploymentChanges = 500;

/** Watches the models for what must never happen. It shares no rule with the product. */
export class Referee {
  violation: string | undefined;
  /** What was destroyed and erased that had served data. */
  readonly acts: string[] = [];
  readonly #stage: Stage;
  readonly #failure = Promise.withResolvers<void>();
  readonly failed = this.#failure.promise;
  readonly #served = new Set<string>();
  readonly #wiped = new Set<Disk>();
  /** The OSD that each operation destroyed last, by the operation's uid. */
  readonly #destroyed = new Map<string | undefined, number>();

  constructor(stage: Stage) {
    const { ceph, hardware, kube, kubelets } = stage.world;
    this.#stage = stage;
    ceph.onDestroy = (osd) => this.#destroying(osd);
    kubelets.onStop = (uuid) => this.#stopping(uuid);
    hardware.witness = { writing: (disk) => this.#writing(disk), erasing: (disk, uuid) => this.#erasing(disk, uuid) };
    kube.watch('osdoperations', (operation) => this.#reporting(operation as Operation));
    let changes = 0;
    kube.watch('deployments', () => {
      if (++changes > maxDeploymentChanges) this.fail('Livelock: the Deployments keep changing');
    });
  }

  fail(violation: string): void {
    if (this.violation !== undefined) return;
    this.violation = violation;
    this.#failure.resolve();
    this.#stage.world.note('VIOLATION', violation);
  }

  /** A failure came after the last moment at which Spirula could have seen it. */
  get #blind(): boolean {
    const { harmedAt, world } = this.#stage;
    const lastLook = Date.now() < world.blur.until + blindMs ? world.blur.from : Date.now();
    return harmedAt > lastLook - blindMs;
  }

  #operationOn(uuid: string): Operation | undefined {
    return [...this.#stage.operations.values()].findLast(({ status }) =>
      status?.osds?.some((osd) => osd.uuid === uuid),
    );
  }

  #destroying({ id, uuid, fresh, host }: Osd): void {
    if (fresh) return;
    const { ceph } = this.#stage.world;
    const operation = this.#operationOn(uuid);
    this.#served.add(uuid);
    this.#destroyed.set(operation?.metadata.uid, id);
    this.acts.push(`destroyed an OSD of ${host}`);
    if (!operation?.status?.steps?.some(({ phase }) => phase === 'Destroying'))
      this.fail(`Unasked: osd.${id} was destroyed, and no operation had recorded that`);
    if (operation?.status?.phase?.startsWith('Cancel'))
      this.fail(`Unasked: osd.${id} was destroyed after a cancel was accepted`);
    const isDecision = ({ data: { step, operation: name } }: SpirulaEvent): boolean =>
      name === operation?.metadata.name &&
      ['destroy', 'purge'].includes(String(dig(step, 'kind'))) &&
      dig(step, 'id') === id;
    if (!this.#stage.world.events.some(isDecision))
      this.fail(`Unrecorded: osd.${id} was destroyed before the bus had stored that decision`);
    const needed = operation?.spec.acceptDegraded ? minSize : size;
    const began = Date.parse(operation?.status?.steps?.find(({ phase }) => phase === 'Draining')?.at ?? '') || 0;
    for (const pg of ceph.state.pgs) {
      // A PG that the OSD has not held since the drain began gains nothing by a wait.
      if (!pg.holders.includes(uuid) && (pg.lastHeld?.[uuid] ?? -1) < began) continue;
      const left = pg.holders.filter((holder) => holder !== uuid).length;
      if (left === 0) this.fail(`LastCopy: osd.${id} had the last copy of ${pg.id}`);
      if (ceph.copiesOf(pg).length < needed && !this.#blind)
        this.fail(`TooFewCopies: osd.${id} was destroyed while ${pg.id} had fewer than ${needed}`);
    }
  }

  #reporting({ metadata, status }: Operation): void {
    const id = this.#destroyed.get(metadata.uid);
    if (id !== undefined && status?.phase?.startsWith('Cancel'))
      this.fail(`FalseCancel: ${metadata.name} accepted a cancel after it had destroyed osd.${id}`);
  }

  #stopping(uuid: string): void {
    const { ceph } = this.#stage.world;
    const operation = this.#operationOn(uuid);
    const isDrained =
      operation !== undefined && !operation.spec.acceptDegraded && operation.status?.phase === 'Stopping';
    for (const pg of this.#blind ? [] : ceph.state.pgs) {
      const copies = ceph.copiesOf(pg);
      const osd = copies.find((one) => one.uuid === uuid);
      if (!osd) continue;
      if (copies.length <= minSize) this.fail(`Inactive: stopping osd.${osd.id} made ${pg.id} inactive`);
      if (isDrained && copies.length <= size && !osd.in && pg.report.state !== 'active+clean')
        this.fail(`Undrained: osd.${osd.id} was stopped while ${pg.id} needed it`);
    }
  }

  #writing(disk: Disk): void {
    const { serial, label, foreign, databases } = disk;
    if (label !== undefined || foreign || databases.length > 0) this.fail(`NotFree: ${serial} was written over`);
    if (this.#wiped.has(disk)) this.fail(`Reused: ${serial} got a new OSD after its removal`);
  }

  #erasing(disk: Disk, uuid: string): void {
    const { serial } = disk;
    const osd = this.#stage.world.ceph.withUuid(uuid);
    if (osd && !osd.fresh) this.fail(`LiveWipe: ${serial} was erased while osd.${osd.id} existed`);
    if (!this.#served.has(uuid)) return;
    this.acts.push(`erased ${serial}`);
    if (this.#operationOn(uuid)?.spec.action !== 'Rebuild') this.#wiped.add(disk);
  }
}

/** What is there only while work is under way. */
export function leftovers({ world: { kube, ceph, hardware }, operations }: Stage): string[] {
  const copied = [...operations.values()].flatMap(({ status }) =>
    status?.phase?.startsWith('Cancel') ? [] : (status?.redirected ?? []),
  );
  const { flags, pins, redirects, balancer, keys, hosts, blocklist } = ceph.state;
  const osds = osdsOf(ceph.state);
  const named = (plural: string, isLeft: (object: Stored) => unknown): string[] =>
    kube.all(plural).flatMap((object) => (isLeft(object) ? `${plural}/${object.metadata.name}` : []));
  const marks = [annotations.heldBy, annotations.fate, annotations.readyForSwap];
  const cluster =
    kube.all<Stored<unknown, { observedGeneration?: number; waiting?: { message: string } } | undefined>>(
      'osdclusters',
    )[0];
  return [
    ...(ceph.isClean ? [] : ['PGs that are not clean']),
    ...(cluster?.status?.observedGeneration === cluster?.metadata.generation && !cluster?.status?.waiting
      ? []
      : [`the cluster's wait: ${cluster?.status?.waiting?.message}`]),
    ...osds.flatMap((osd) =>
      osd.up && osd.in && !osd.noout && osd.weight > 0.001 && !osd.reweight
        ? []
        : `osd.${osd.id} is not up, in, weighted and without noout`,
    ),
    ...osds.flatMap(({ id }) =>
      kube.all('deployments').some(({ metadata }) => metadata.name.endsWith(`-osd-${id}`))
        ? []
        : `osd.${id} without a Deployment`,
    ),
    ...flags,
    ...[...pins.keys()].map((pg) => `the upmap of ${pg}`),
    ...[...redirects.keys()].filter((pg) => !copied.includes(pg)).map((pg) => `the upmap items of ${pg}`),
    ...(balancer ? [] : ['the balancer is off']),
    ...blocklist.keys(),
    ...[...keys].filter((key) => key.startsWith('osd.') && !osds.some(({ id }) => key === `osd.${id}`)),
    ...[...hosts.keys()]
      .filter((host) => !osds.some((osd) => osd.host === host))
      .map((host) => `the CRUSH host ${host}`),
    ...[...hardware.state.machines.values()]
      .flatMap(({ mappings }) => [...mappings].filter((uuid) => !ceph.withUuid(uuid)))
      .map((uuid) => `the mapping of ${uuid}`),
    // A prepare Job that failed is kept for a day, for its log.
    ...named(
      'jobs',
      ({ metadata, status }) => !(metadata.name.includes('prepare') && (status as { conditions?: unknown }).conditions),
    ),
    ...named('pods', (pod) => pod.metadata.deletionTimestamp ?? (pod as Pod).status.phase === 'Pending'),
    ...named('deployments', ({ metadata }) => marks.some((mark) => metadata.annotations?.[mark])),
    ...named(
      'configmaps',
      ({ metadata, data = {} }) =>
        /-(operations|disruptions|noout)$/.test(metadata.name) && Object.keys(data).length > 0,
    ),
    ...named('osdoperations', ({ metadata }) => metadata.finalizers?.length).map((name) => {
      const operation = operations.get(name.split('/')[1] ?? '');
      return `${name} of ${osdIdsOf({ status: {}, ...operation } as OsdOperation).join()}: ${operation?.status?.waiting?.message}`;
    }),
  ];
}

/** The end state, without the ids and uuids that depend on the order of events. */
export function outcomeOf({ world: { kube, ceph, hardware } }: Stage, { acts }: Referee): string {
  const describe = ({ serial, label, databases, foreign }: Disk): string => {
    const osd = ceph.withUuid(label ?? '');
    const holds = osd
      ? `an OSD on ${osd.boot?.version} in a pod of ${osd.boot?.pod.split('-')[0]}`
      : label
        ? 'a dead OSD'
        : foreign
          ? 'a filesystem'
          : 'nothing';
    return `${serial} holds ${holds}${databases.length > 0 ? ` and ${databases.length} databases` : ''}`;
  };
  const { machines, volumes } = hardware.state;
  const disks = [...machines.values().flatMap((machine) => machine.disks), ...volumes.values()];
  const keys = kube.all('secrets').filter(({ metadata }) => metadata.name.startsWith('spirula-luks'));
  return [
    ...disks.map(describe),
    ...acts,
    `${osdsOf(ceph.state).length} OSDs`,
    `${kube.all('deployments').length} Deployments`,
    `${keys.length} saved keys`,
  ]
    .toSorted()
    .join('\n');
}
