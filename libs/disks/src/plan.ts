import { type Device, type Finding, osdNames, type OsdSettings } from '@spirula/api';
import type { OsdConfig, Selection, Settings } from '@spirula/storage-spec';
import { type History, noHistory } from './history.ts';
import { Inventory, minimumDataBytes } from './inventory.ts';
import { type MetadataFacts, metadataObstacle, share, type Tenant } from './metadata.ts';
import { entryFor, type Host, hostnameOf, type NodeObstacle, nodeObstacle } from './nodes.ts';
import { type Choice, type Choices, choose, missOf, namesOneDisk, whyNotNamed } from './select.ts';
import { crushLocation } from './topology.ts';

export interface NewOsds {
  count: number;
  osdSettings: OsdSettings;
  metadataDevice?: Device;
  databaseBytes?: number;
  /** The ids of the devices that the spec names beyond doubt, which are written even if they do not read as empty. */
  overwrite?: string[];
}

export interface PlannedDisk {
  device: Device;
  use: 'data' | 'metadata' | 'skip';
  reason: string;
  /** The OSDs that are already on the device. */
  existing: History['osds'];
  /** The OSDs to make on the device. */
  create?: NewOsds;
  /**
   * Set if the device is skipped only because a udev link cannot be seen offline. On its node it may still be taken.
   */
  unchecked?: boolean;
}

export interface NodePlan {
  obstacle?: NodeObstacle;
  disks: PlannedDisk[];
  warnings: Finding[];
}

const deviceClassLabel = 'osd.rook.io/device-class';

/** Returns the device class that the spec or the node's label asks for. Without one, the kind of disk decides. */
export const statedClass = (config: OsdConfig, host: Host): string | undefined =>
  config.deviceClass ?? host.labels[deviceClassLabel];

/** Says what becomes of each of a node's devices, and why. The order of `devices` does not matter. */
export function planNode(settings: Settings, host: Host, devices: Device[], history: History = noHistory): NodePlan {
  const planner = new Planner(host, new Inventory(devices), history);
  const obstacle = nodeObstacle(settings, host);
  const entry = entryFor(settings, host);
  planner.keepExisting();
  if (entry && !obstacle) planner.addOsds(entry.selection);
  return { obstacle, disks: planner.result(obstacle?.message ?? ''), warnings: planner.warnings };
}

interface Candidate extends Tenant {
  config: OsdConfig;
  by: string;
  overwrite?: boolean;
}

/** Gives each device one verdict. The first verdict stands, so no device is used twice. */
class Planner {
  readonly warnings: Finding[] = [];
  readonly #verdicts = new Map<Device, Omit<PlannedDisk, 'device'>>();
  readonly #host: Host;
  readonly #inventory: Inventory;
  readonly #history: History;
  #excluded = new Set<Device>();

  constructor(host: Host, inventory: Inventory, history: History) {
    this.#host = host;
    this.#inventory = inventory;
    this.#history = history;
  }

  keepExisting(): void {
    const unconfirmed: { id: string; names: string }[] = [];
    for (const [key, use, holds] of [
      ['disk', 'data', 'holds'],
      ['metadataDisk', 'metadata', 'holds the database of'],
      ['walDisk', 'metadata', 'holds the WAL of'],
    ] as const) {
      for (const [id, existing] of Map.groupBy(this.#history.osds, (osd) => osd[key]?.id)) {
        const device = id === undefined ? undefined : this.#inventory.withId(id);
        const names = osdNames(existing.map((osd) => osd.id));
        if (device) this.#keep(device, { use, reason: `${holds} ${names}`, existing });
        else if (id !== undefined) unconfirmed.push({ id, names });
      }
    }
    for (const { id, names } of unconfirmed)
      for (const device of this.#inventory.mayBe({ id }))
        this.#keep(device, {
          use: 'skip',
          reason: `it may hold ${names}, which only its label can tell`,
          existing: [],
        });
  }

  #keep(device: Device, verdict: Omit<PlannedDisk, 'device'>): void {
    this.#decide(device, verdict);
    for (const child of this.#inventory.childrenOf(device))
      this.#skip(child, `it lies inside ${device.path}, which is in use`);
  }

  addOsds(selection: Selection): void {
    const choices = choose(selection, this.#inventory, this.#host.name);
    this.warnings.push(...choices.warnings);
    const metadataDevices = this.#metadataDevices(selection);
    const reserved = new Set([...metadataDevices.keys()].flatMap((name) => this.#inventory.allNamed(name)));

    // An excluded disk takes no databases either. One that has some already keeps them, and takes no more.
    this.#excluded = choices.excluded;

    const candidates: Candidate[] = [];
    for (const device of this.#inventory.devices) {
      if (this.#verdicts.has(device) || reserved.has(device)) continue;
      const choice = this.#successorChoice(device, choices, selection) ?? choices.of(device);
      const obstacle = this.#obstacle(device);
      if (obstacle !== undefined) this.#skip(device, obstacle);
      else if (device.type.startsWith('raid')) this.#skip(device, 'an md array is used only as a metadata device');
      else if ('not' in choice) this.#skip(device, choice.not, choice.unchecked);
      else {
        const { osdsPerDevice: count = 1, databaseSizeMB } = choice.config;
        const unfit = this.#splitObstacle(device, count);
        if (unfit === undefined) candidates.push({ device, count, databaseSizeMB, ...choice });
        else this.#skip(device, unfit);
      }
    }

    const withMetadata = Map.groupBy(
      candidates,
      ({ config }) => config.metadataDevice && (metadataDevices.get(config.metadataDevice.value) ?? 'missing'),
    );
    for (const [metadataDevice, group] of withMetadata) {
      if (metadataDevice === undefined) for (const candidate of group) this.#create(candidate, selection);
      else if (metadataDevice !== 'missing') this.#createOn(metadataDevice, group, selection);
      else
        for (const { device, config } of group) {
          const name = config.metadataDevice?.value ?? '';
          const { not, unchecked } = missOf(name, this.#inventory);
          this.#skip(device, `its metadata device ${name} ${not}`, unchecked);
        }
    }
    for (const device of reserved) this.#skip(device, 'it is kept as a metadata device, and no new disk needs it');
  }

  /**
   * Returns each device's verdict. Spirula's own volumes are left out, since they are part of the disk that they lie
   * on.
   */
  result(otherwise: string): PlannedDisk[] {
    const isOwn = (device: Device): boolean =>
      ['lvm', 'crypt'].includes(device.type) &&
      !this.#verdicts.get(device)?.existing.length &&
      this.#inventory.parentsOf(device).some((parent) => this.#verdicts.get(parent)?.existing.length || isOwn(parent));
    return this.#inventory.devices
      .filter((device) => !isOwn(device))
      .map((device) => ({
        device,
        ...(this.#verdicts.get(device) ?? { use: 'skip', reason: otherwise, existing: [] }),
      }));
  }

  /**
   * Returns every device that the spec names as a metadata device, by that name. None of them is ever taken for data.
   */
  #metadataDevices({ config, devices }: Selection): Map<string, Device | undefined> {
    const found = new Map<string, Device | undefined>();
    for (const { metadataDevice } of [config, ...(devices?.value ?? []).map((listed) => listed.config)]) {
      if (!metadataDevice || found.has(metadataDevice.value)) continue;
      const device = this.#inventory.named(metadataDevice.value);
      found.set(metadataDevice.value, device);
      if (!device)
        this.warnings.push({
          path: metadataDevice.path,
          message: whyNotNamed(metadataDevice.value, this.#host.name, this.#inventory),
        });
    }
    return found;
  }

  /** A disk that an operation copies to is taken although the spec does not select it, with the old disk's config. */
  #successorChoice(device: Device, choices: Choices, { config }: Selection): Choice | undefined {
    const { successors } = this.#history;
    if (!successors?.has(device.id) || this.#excluded.has(device) || 'config' in choices.of(device)) return undefined;
    const old = this.#inventory.withId(successors.get(device.id) ?? '');
    const before = old && choices.of(old);
    return { config: before && 'config' in before ? before.config : config, by: 'named by spirula replace --with' };
  }

  #obstacle(device: Device): string | undefined {
    const reclaimable = this.#history.reclaimable.has(device.id);
    return this.#barred(device) ?? (reclaimable ? this.#inventory.unfit(device) : this.#inventory.obstacle(device));
  }

  /** Returns the reason why the history bars a device. If a disk is barred, so is every device that lies on it. */
  #barred(device: Device): string | undefined {
    const parent = this.#inventory.parentsOf(device).find((one) => this.#barred(one) !== undefined);
    return this.#history.barred.get(device.id) ?? (parent && `it lies inside ${parent.path}, which must not be used`);
  }

  #splitObstacle({ type, sizeBytes = Infinity }: Device, count: number): string | undefined {
    if (count === 1) return undefined;
    if (type === 'lvm') return 'a logical volume cannot be split among several OSDs; set osdsPerDevice to 1 for it';
    return sizeBytes / count < minimumDataBytes
      ? `it is too small for ${count} OSDs of at least 5 GiB; lower osdsPerDevice`
      : undefined;
  }

  #createOn(device: Device, candidates: Candidate[], selection: Selection): void {
    const verdict = this.#verdicts.get(device);
    const facts: MetadataFacts = {
      inventory: this.#inventory,
      residents: verdict?.existing ?? [],
      leftovers: this.#history.leftovers,
      expected: this.#history.keptDatabases,
    };
    const obstacle =
      verdict && verdict.use !== 'metadata'
        ? verdict.reason
        : this.#excluded.has(device)
          ? 'it is listed in excludeDevices'
          : (this.#barred(device) ?? metadataObstacle(device, facts));
    if (obstacle !== undefined) {
      this.#skip(device, obstacle);
      for (const candidate of candidates)
        this.#skip(candidate.device, `its metadata device ${device.path} cannot be used: ${obstacle}`);
      return;
    }
    const shares = share(device, candidates, facts);
    const served: string[] = [];
    for (const candidate of candidates) {
      const granted = shares.get(candidate) ?? {};
      if ('lacking' in granted) this.#skip(candidate.device, granted.lacking);
      else {
        this.#create(candidate, selection, { metadataDevice: device, ...granted });
        served.push(candidate.device.path);
      }
    }
    if (served.length > 0)
      this.#decide(device, { use: 'metadata', reason: `will hold the database of ${served.join(', ')}`, existing: [] });
  }

  #create(candidate: Candidate, { location }: Selection, metadata?: Partial<NewOsds>): void {
    const { device, count, config, by } = candidate;
    const { metadataDevice } = metadata ?? {};
    const overwrite = [
      ...(candidate.overwrite ? [device.id] : []),
      ...(metadataDevice && namesOneDisk(config.metadataDevice?.value ?? '', metadataDevice)
        ? [metadataDevice.id]
        : []),
    ];
    const encrypted = config.encryptedDevice ?? false;
    const detected = device.rotational ? 'hdd' : device.path.includes('nvme') ? 'nvme' : 'ssd';
    const osdSettings: OsdSettings = {
      mode: encrypted || count > 1 || metadata || device.type === 'lvm' ? 'lvm' : 'raw',
      encrypted,
      deviceClass: statedClass(config, this.#host) ?? (device.rotational === undefined ? undefined : detected),
      location: crushLocation(hostnameOf(this.#host), this.#host.labels, config.crushRoot, location),
      initialWeight: config.initialWeight,
      primaryAffinity: config.primaryAffinity,
    };
    this.#decide(device, {
      use: 'data',
      reason: `${candidate.overwrite ? 'free' : 'free if it reads as empty'}, and ${by}`,
      existing: [],
      create: { count, osdSettings, ...metadata, ...(overwrite.length > 0 && { overwrite }) },
    });
  }

  #skip(device: Device, reason: string, unchecked?: boolean): void {
    this.#decide(device, { use: 'skip', reason, existing: [], unchecked });
  }

  #decide(device: Device, verdict: Omit<PlannedDisk, 'device'>): void {
    if (!this.#verdicts.has(device)) this.#verdicts.set(device, verdict);
  }
}
