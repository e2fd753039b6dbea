import { isDeepStrictEqual } from 'node:util';
import { pause } from '@spirula/runtime';
import { z } from 'zod';
import { type Age, Allowance, Answers, reusableUntil } from './answers.ts';
import { addressOf, Blocklist, blocklistArgument } from './blocklist.ts';
import { Crush } from './crush.ts';
import { FirstBoots } from './first-boots.ts';
import { HealthChecks } from './health-checks.ts';
import { PgQueries } from './pg-queries.ts';
import { CephError, type Command, type Commands } from './rados.ts';
import { listWatchers, ownClient, type RbdImage, type Watcher } from './rbd.ts';
import {
  AuthEntries,
  AuthKey,
  type Boot,
  Boots,
  type CephDevice,
  CrushRules,
  DeviceList,
  OkToStop,
  OldestMonitor,
  OsdDf,
  OsdMap,
  OsdMetadata,
  OsdPerf,
  OsdStat,
  OsdTree,
  parseReply,
  SafeToDestroy,
  Status,
  Switch,
  tooOld,
  Versions,
} from './replies.ts';
import { withStretchBuckets } from './stretch.ts';
import { parseVersion, type Version } from './version.ts';

/** Whether Ceph said no after checking, as opposed to failing to answer. */
export function isRefusal(error: unknown): error is CephError {
  return error instanceof CephError && ['EBUSY', 'EAGAIN'].includes(error.code);
}

/** The figures of every OSD change slowly and only inform, so they are read at a fifth of the usual rate. */
const figureBytesPerSecond = 20_000;
const balancerSwitch = 'mgr/balancer/active';

export type DestroyAnswer = 'Safe' | 'Named' | 'Unsure';

export interface Usage {
  total: number;
  used: number;
}

/** The queries and commands that Spirula sends to Ceph. Callers may share a result, so they must not modify it. */
export class Ceph {
  readonly #commands: Commands;
  readonly #firstBoots = new FirstBoots();
  readonly #answers: Answers;
  /** The cached OSD map. It may be newer than `epoch`, since the map is fetched after the epoch is read. */
  #map?: { epoch: number; outline: string; answer: Promise<OsdMap>; reusableUntil: number };
  readonly #mapAllowance = new Allowance();
  #crush?: { version: number; crush: Crush };
  #blocklist?: Blocklist;
  #lastImage: Promise<unknown> = Promise.resolve();
  readonly pgs: PgQueries;

  constructor(commands: Commands) {
    this.#commands = commands;
    this.#answers = new Answers(commands);
    this.pgs = new PgQueries(commands, this.#answers);
  }

  status(): Promise<Status> {
    return this.#poll('mon', Status, { prefix: 'status' });
  }

  async fsid(): Promise<string> {
    return (await this.#ask('mon', z.object({ fsid: z.string() }), { prefix: 'fsid' })).fsid;
  }

  /** Throws if the monitors run a Ceph release so old that Spirula would misread its replies. */
  async requireSupported(): Promise<void> {
    const complaint = tooOld(await this.#ask('mon', OldestMonitor, { prefix: 'status' }));
    if (complaint !== undefined) throw new Error(complaint);
  }

  /**
   * Returns the OSD map. The whole map is fetched only if the epoch has changed, and then once for all callers. Every PG
   * that moves makes epochs, so a `recent` map may be some epochs old. It is still right about which OSDs are up and in.
   */
  async osdMap(age: Age = 'now'): Promise<OsdMap> {
    const { epoch, outline } = await this.#poll('mon', OsdStat, { prefix: 'osd stat' });
    const last = this.#map;
    if (last?.epoch === epoch || (age === 'recent' && last?.outline === outline && Date.now() < last.reusableUntil))
      return last.answer;
    const waitMs = this.#mapAllowance.waitMs();
    if (waitMs > 0) {
      await pause(waitMs);
      // A map that another caller has asked for during the wait is newer than this call.
      if (this.#map && this.#map !== last) return this.#map.answer;
    }
    const askedAt = Date.now();
    const answer: Promise<OsdMap> = this.#commands
      .send('mon', { prefix: 'osd dump' })
      .then((text) => {
        own.reusableUntil = reusableUntil(text.length);
        const parsed = parseReply(OsdMap, text);
        this.#mapAllowance.spend(text.length, askedAt);
        return this.#firstBoots.resolve(parsed, (older) => this.oldMap(older));
      })
      .then((map) => withStretchBuckets(map, () => this.crush(map)));
    const own = { epoch, outline, answer, reusableUntil: Infinity };
    this.#map = own;
    return own.answer.catch((error: unknown) => {
      if (this.#map === own) this.#map = undefined;
      throw error;
    });
  }

  /** Returns the OSD map of an earlier epoch, or undefined once the monitors have trimmed that epoch. */
  oldMap(epoch: number): Promise<OsdMap | undefined> {
    return unlessAbsent(this.#ask('mon', OsdMap, { prefix: 'osd dump', epoch }));
  }

  /** Returns an epoch's OSD map in Ceph's binary encoding, for osdmaptool. */
  async encodedMap(epoch: number): Promise<Buffer> {
    if (!this.#commands.sendForBytes) throw new Error('This connection to Ceph carries only text');
    return this.#commands.sendForBytes('mon', { prefix: 'osd getmap', epoch });
  }

  /** Returns the CRUSH hierarchy. With `map`, it is fetched only if that map has a version of it that is not known yet. */
  async crush(map?: Pick<OsdMap, 'crushVersion'>): Promise<Crush> {
    const version = map?.crushVersion;
    if (this.#crush && this.#crush.version === version) return this.#crush.crush;
    const [tree, rules] = await Promise.all([
      this.#poll('mon', OsdTree, { prefix: 'osd tree' }),
      this.#poll('mon', CrushRules, { prefix: 'osd crush rule dump' }),
    ]);
    const crush = new Crush(tree, rules);
    if (version !== undefined) this.#crush = { version, crush };
    return crush;
  }

  /**
   * Returns each OSD's total and used bytes, by id. An OSD that is down or out is absent, as Ceph has no figures for
   * it.
   */
  async usage(age?: Age): Promise<Map<number, Usage>> {
    const { nodes } = await this.#poll('mgr', OsdDf, { prefix: 'osd df' }, age);
    return new Map(
      nodes.filter(({ kb }) => kb > 0).map(({ id, kb, kb_used }) => [id, { total: kb * 1024, used: kb_used * 1024 }]),
    );
  }

  /** Returns each OSD's row of "osd df". An OSD that is down or out has no size there. */
  async osdFigures(): Promise<Map<number, { sizeBytes?: number; usedBytes?: number; pgs?: number }>> {
    const { nodes } = await this.#figures(OsdDf, 'osd df');
    return new Map(
      nodes.map(({ id, kb, kb_used, pgs }) => [
        id,
        { pgs, ...(kb > 0 && { sizeBytes: kb * 1024, usedBytes: kb_used * 1024 }) },
      ]),
    );
  }

  /** Returns each OSD's commit latency, in milliseconds. */
  async latencies(): Promise<Map<number, number>> {
    const { osdstats } = await this.#figures(OsdPerf, 'osd perf');
    return new Map(osdstats.osd_perf_infos.map(({ id, perf_stats }) => [id, perf_stats.commit_latency_ms]));
  }

  healthChecks(): Promise<HealthChecks> {
    return this.#poll('mon', HealthChecks, { prefix: 'health', detail: 'detail' });
  }

  /** Returns the size that an OSD's data device had when the OSD last started, in bytes. */
  async sizeOf(osd: number): Promise<number | undefined> {
    return (await unlessAbsent(this.#ask('mon', OsdMetadata, { prefix: 'osd metadata', id: osd })))
      ?.bluestore_bdev_size;
  }

  async osdVersions(): Promise<string[]> {
    const { osd } = await this.#poll('mon', Versions, { prefix: 'versions' });
    return [...new Set(Object.keys(osd).map((text) => text.split(' ')[2] ?? text))].toSorted();
  }

  /** Returns the versions that the monitors and managers run. A version that cannot be parsed counts as 0.0.0. */
  async controlVersions(): Promise<{ mon: Version[]; mgr: Version[] }> {
    const { mon, mgr } = await this.#poll('mon', Versions, { prefix: 'versions' });
    const read = (counts: object): Version[] => Object.keys(counts).map((text) => parseVersion(text) ?? [0, 0, 0]);
    return { mon: read(mon), mgr: read(mgr) };
  }

  /**
   * Returns what each OSD reported at its last boot. Unlike "versions", this also covers OSDs that are down. It is
   * costly on a large cluster.
   */
  boots(age?: Age): Promise<Boot[]> {
    return this.#poll('mon', Boots, { prefix: 'osd metadata' }, age);
  }

  devices(): Promise<CephDevice[]> {
    return this.#figures(DeviceList, 'device ls');
  }

  /** Sets require_osd_release, which cannot be undone. Ceph refuses while an OSD that is up runs an older release. */
  async requireOsdRelease(release: string): Promise<void> {
    await this.#commands.send('mon', { prefix: 'osd require-osd-release', release });
  }

  async setNoout(osds: number[], set: boolean): Promise<void> {
    const prefix = set ? 'osd set-group' : 'osd unset-group';
    await this.#commands.send('mon', { prefix, flags: 'noout', who: osds.map((id) => `osd.${id}`) });
  }

  /**
   * Asks "osd safe-to-destroy". The answer is `Named` while some PG's report has one of the OSDs in its up or acting set.
   * `Safe` is not enough alone: Ceph says so for some seconds after an `out`, while PGs are still recovering.
   */
  async safeToDestroy(...osds: number[]): Promise<DestroyAnswer> {
    try {
      const reply = await this.#ask('mgr', SafeToDestroy, { prefix: 'osd safe-to-destroy', ids: osds.map(String) });
      if (osds.every((osd) => reply.safe_to_destroy.includes(osd))) return 'Safe';
      return reply.active.length > 0 ? 'Named' : 'Unsure';
    } catch (error) {
      if (isRefusal(error)) return 'Unsure';
      throw error;
    }
  }

  okToStop(osds: number[]): Promise<boolean> {
    return unlessRefused(
      this.#ask('mgr', OkToStop, { prefix: 'osd ok-to-stop', ids: osds.map(String) }).then((reply) => reply.ok_to_stop),
    );
  }

  /** Marks OSDs in, out or down. The OSDs of one call change in a single epoch. */
  async mark(osds: number | number[], state: 'in' | 'out' | 'down'): Promise<void> {
    await this.#commands.send('mon', { prefix: `osd ${state}`, ids: [osds].flat().map(String) });
  }

  /**
   * Destroys an OSD and keeps its id. Unless `force` is set, Ceph checks that this is safe. The command takes no uuid,
   * so the caller must check the OSD's uuid just before.
   */
  async destroy(osd: number, force = false): Promise<void> {
    await this.#commands.send('mgr', { prefix: 'osd destroy', id: osd, ...(force && { force }) });
  }

  /** Purges an OSD. This works like `destroy`, and also frees the OSD's id and its position in CRUSH. */
  async purge(osd: number, force = false): Promise<void> {
    await this.#commands.send('mgr', { prefix: 'osd purge', id: osd, ...(force && { force }) });
  }

  /** Removes a CRUSH bucket. Ceph refuses if the bucket is not empty. */
  async removeBucket(name: string): Promise<void> {
    await this.#commands.send('mon', { prefix: 'osd crush rm', name });
  }

  async setFlag(key: string, set: boolean): Promise<void> {
    await this.#commands.send('mon', { prefix: set ? 'osd set' : 'osd unset', key });
  }

  isBalancerOn(): Promise<boolean> {
    return this.#ask('mon', Switch, { prefix: 'config get', who: 'mgr', key: balancerSwitch });
  }

  /** Switches the balancer on or off through the monitors, which works while there is no manager too. */
  async switchBalancer(on: boolean): Promise<void> {
    await this.#commands.send('mon', { prefix: 'config set', who: 'mgr', name: balancerSwitch, value: String(on) });
  }

  /** Returns the blocklist, which is part of the OSD map, and so is fetched only if the epoch has changed. */
  async blocklist(): Promise<Blocklist> {
    const { epoch } = await this.#poll('mon', OsdStat, { prefix: 'osd stat' });
    if (this.#blocklist?.epoch === epoch) return this.#blocklist;
    return (this.#blocklist = await this.#ask('mon', Blocklist, { prefix: 'osd dump' }));
  }

  /** Adds a blocklist entry: an IP address, which covers every client there, or one client by its address and nonce. */
  async block(entry: string, seconds: number): Promise<void> {
    const addr = blocklistArgument(entry);
    await this.#commands.send('mon', { prefix: 'osd blocklist', blocklistop: 'add', addr, expire: float(seconds) });
  }

  async unblock(entry: string): Promise<void> {
    await this.#commands.send('mon', { prefix: 'osd blocklist', blocklistop: 'rm', addr: blocklistArgument(entry) });
  }

  /** Lists an RBD image's watchers. Returns undefined if this cluster has no such image. */
  watchersOf(image: RbdImage): Promise<Watcher[] | undefined> {
    // An image whose PG is down holds a thread until the timeout. Images are therefore read one at a time, which leaves
    // the other threads free for commands.
    const turn = this.#lastImage.then(() => this.#withHandle((handle) => listWatchers(handle, image)));
    this.#lastImage = turn.catch(() => {});
    return unlessAbsent(turn);
  }

  /** The IP address from which Ceph sees this connection. */
  async ownAddress(): Promise<string | undefined> {
    return this.#commands.withHandle?.((handle) => Promise.resolve(addressOf(ownClient(handle))));
  }

  async setPgUpmap(pgid: string, osds: number[]): Promise<void> {
    await this.#commands.send('mon', { prefix: 'osd pg-upmap', pgid, id: osds });
  }

  async removePgUpmap(pgid: string): Promise<void> {
    await this.#commands.send('mon', { prefix: 'osd rm-pg-upmap', pgid });
  }

  /** Replaces a PG's pg-upmap-items entry with these pairs of OSDs. With no pair, it removes the entry. */
  async setRedirects(pgid: string, pairs: [from: number, to: number][]): Promise<void> {
    const command =
      pairs.length > 0 ? { prefix: 'osd pg-upmap-items', id: pairs.flat() } : { prefix: 'osd rm-pg-upmap-items' };
    await this.#commands.send('mon', { ...command, pgid });
  }

  /** Returns the LUKS key that ceph-volume stored with the monitors. Destroying the OSD deletes the key. */
  luksKey(uuid: string): Promise<string | undefined> {
    const command = { prefix: 'config-key get', key: `dm-crypt/osd/${uuid}/luks` };
    return unlessAbsent(this.#commands.send('mon', command));
  }

  /**
   * Frees the id of an OSD that has never booted. The caller must check `fresh`, because Ceph checks only for the state
   * `new`, which an OSD that booted under noin has too.
   */
  async purgeNew(osd: number): Promise<void> {
    await this.#commands.send('mon', { prefix: 'osd purge-new', id: osd, yes_i_really_mean_it: true });
  }

  /** Returns an entity's cephx key, and creates the entity if it does not exist. */
  async keyFor(entity: string, caps: string[]): Promise<string> {
    const create = { prefix: 'auth get-or-create-key', entity, caps };
    // get-or-create alone would fail on an existing key whose caps differ.
    return (await this.#keyOf(entity)) ?? (await this.#ask('mon', AuthKey, create)).key;
  }

  /** Returns an entity's cephx key, creating the entity if necessary, and gives it exactly these capabilities. */
  async keyWithCaps(entity: string, wanted: Record<string, string>): Promise<string> {
    const caps = Object.entries(wanted).flat();
    const [known] = (await unlessAbsent(this.#ask('mon', AuthEntries, { prefix: 'auth get', entity }))) ?? [];
    if (!known) return this.keyFor(entity, caps);
    if (!isDeepStrictEqual(known.caps, wanted)) await this.#commands.send('mon', { prefix: 'auth caps', entity, caps });
    return known.key;
  }

  /**
   * Returns the key that a daemon should start with, which is the pending key if there is one. Returns undefined if
   * Ceph has no such entity.
   */
  async newestKey(entity: string): Promise<string | undefined> {
    const [known] = (await unlessAbsent(this.#ask('mon', AuthEntries, { prefix: 'auth get', entity }))) ?? [];
    return known?.pending_key ?? known?.key;
  }

  /**
   * Gives an entity a second key, unless it has one. Ceph accepts both, and drops the old one once the new one has been
   * used, so whoever holds either key is never locked out. It does nothing if Ceph has no such entity.
   */
  async addPendingKey(entity: string): Promise<void> {
    await unlessAbsent(this.#commands.send('mon', { prefix: 'auth get-or-create-pending', entity }));
  }

  /** Replaces an entity's key at once. Its open sessions go on. It does nothing if Ceph has no such entity. */
  async replaceKey(entity: string): Promise<void> {
    await this.addPendingKey(entity);
    await unlessAbsent(this.#commands.send('mon', { prefix: 'auth commit-pending', entity }));
  }

  async isInStretchMode(): Promise<boolean> {
    return (await this.#ask('mon', z.object({ stretch_mode: z.boolean() }), { prefix: 'mon dump' })).stretch_mode;
  }

  /**
   * Enables stretch mode. Ceph refuses unless the rule exists and there are exactly two buckets of this type, with
   * about the same weight.
   */
  async enableStretchMode(tiebreaker: string, rule: string, bucketType: string): Promise<void> {
    const command = { tiebreaker_mon: tiebreaker, new_crush_rule: rule, dividing_bucket: bucketType };
    await this.#commands.send('mon', { prefix: 'mon enable_stretch_mode', ...command });
  }

  async hasKey(osd: number): Promise<boolean> {
    return (await this.#keyOf(`osd.${osd}`)) !== undefined;
  }

  async removeKey(osd: number): Promise<void> {
    await this.#commands.send('mon', { prefix: 'auth rm', entity: `osd.${osd}` });
  }

  async setPrimaryAffinity(osd: number, weight: number): Promise<void> {
    await this.#commands.send('mon', { prefix: 'osd primary-affinity', id: osd, weight: float(weight) });
  }

  /** Returns an OSD's CRUSH weight, in TiB. */
  async crushWeight(osd: number): Promise<number | undefined> {
    return (await this.crush()).weightOf(osd);
  }

  async setCrushWeight(osd: number, weight: number): Promise<void> {
    await this.#commands.send('mon', { prefix: 'osd crush reweight', name: `osd.${osd}`, weight: float(weight) });
  }

  /** Sets an OSD's override weight, from 0 to 1. At 0 the OSD is out, and at any other value it is in. */
  async reweight(osd: number, weight: number): Promise<void> {
    await this.#commands.send('mon', { prefix: 'osd reweight', id: osd, weight: float(weight) });
  }

  /** Puts an OSD at this CRUSH location, as it does itself at each boot. One that is in CRUSH keeps its weight. */
  async addToCrush(osd: number, weight: number, location: string): Promise<void> {
    const command = { id: osd, weight: float(weight), args: location.split(' ') };
    await this.#commands.send('mon', { prefix: 'osd crush create-or-move', ...command });
  }

  /** Ceph gives a class only to an OSD that has none, so the old class is removed first. */
  async setDeviceClass(osd: number, deviceClass: string): Promise<void> {
    const ids = [String(osd)];
    await this.#commands.send('mon', { prefix: 'osd crush rm-device-class', ids });
    await this.#commands.send('mon', { prefix: 'osd crush set-device-class', class: deviceClass, ids });
  }

  #withHandle<T>(work: (handle: unknown) => Promise<T>): Promise<T> {
    if (!this.#commands.withHandle) throw new Error('This connection to Ceph carries only commands');
    return this.#commands.withHandle(work);
  }

  async #keyOf(entity: string): Promise<string | undefined> {
    return (await unlessAbsent(this.#ask('mon', AuthKey, { prefix: 'auth get-key', entity })))?.key;
  }

  #figures<T>(schema: z.ZodType<T>, prefix: string): Promise<T> {
    return this.#answers.poll('mgr', schema, { prefix }, 'recent', figureBytesPerSecond);
  }

  #poll<T>(to: 'mon' | 'mgr', schema: z.ZodType<T>, command: Command, age?: Age): Promise<T> {
    return this.#answers.poll(to, schema, command, age);
  }

  #ask<T>(to: 'mon' | 'mgr', schema: z.ZodType<T>, command: Command): Promise<T> {
    return this.#answers.ask(to, schema, command);
  }
}

/**
 * Ceph refuses a number without a decimal point where it wants a float. Sixteen places hold any CRUSH weight exactly.
 */
function float(value: number): unknown {
  return (JSON as JSON & { rawJSON(text: string): unknown }).rawJSON(value.toFixed(16));
}

function unlessRefused(answer: Promise<boolean>): Promise<boolean> {
  return answer.catch((error: unknown) => {
    if (isRefusal(error)) return false;
    throw error;
  });
}

function unlessAbsent<T>(answer: Promise<T>): Promise<T | undefined> {
  return answer.catch((error: unknown) => {
    if (error instanceof CephError && error.code === 'ENOENT') return undefined;
    throw error;
  });
}
