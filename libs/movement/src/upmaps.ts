import { OsdOperation, type OsdOperationStatus } from '@spirula/api';
import {
  arrivals,
  type Ceph,
  type Crush,
  hasEveryCopy,
  isWhole,
  lookUp,
  type OsdMap,
  type Pg,
  poolsOf,
} from '@spirula/ceph';
import { record, type RecordStep } from '@spirula/controller';
import type { Kube } from '@spirula/kube';
import { isParked } from './parking.ts';
import type { Redirect } from './redirects.ts';

/** A pg-upmap entry, which names all the OSDs of a PG. A PG that has one is "pinned". */
export interface PgUpmap {
  pgid: string;
  osds: number[];
}

export type UpmapStep =
  | { kind: 'setPgUpmaps'; pgUpmaps: PgUpmap[] }
  | { kind: 'removePgUpmaps'; pgids: string[] }
  | { kind: 'redirect'; redirects: Redirect[] };

/** The monitors commit about once a second, so a longer step would keep a cancel or a pause waiting. */
export const upmapsPerStep = 32;

/** Whether data must be sent for a PG to get from one list of OSDs to another. */
export function comparerFor(map: OsdMap): (pgid: string, from: number[], to: number[] | undefined) => boolean {
  const poolOf = poolsOf(map);
  return (pgid, from, to) => {
    const pool = poolOf(pgid);
    return pool !== undefined && to !== undefined && arrivals(from, to, pool).length > 0;
  };
}

/** Whether a PG would go where a pin says. Ceph applies the PG's pg-upmap-items entry on top of the pin. */
export const wouldObey = ({ redirects }: OsdMap, { pgid, osds }: PgUpmap): boolean =>
  !redirects.get(pgid)?.some(([from, to]) => osds.includes(from) && !osds.includes(to));

/** Returns those of an operation's pg-upmap entries that Ceph still has, in the order in which they were made. */
export function pinsOf({ pinned = [] }: OsdOperationStatus, { pgUpmaps }: OsdMap): PgUpmap[] {
  return pinned.flatMap((pgid) => {
    const osds = pgUpmaps.get(pgid);
    return osds ? [{ pgid, osds }] : [];
  });
}

/**
 * Returns the PGs that count against a pace: those that lack a copy, those that any operation is moving, and those of
 * this operation whose reports do not show yet that they have arrived. `latest` are the PGs that it has set going last.
 * What the balancer moves does not count, or no pace would ever have a free slot beside it.
 */
export function movingPgs(
  status: OsdOperationStatus,
  { map, crush }: { map: OsdMap; crush?: Crush },
  pgs: Pg[],
  latest: string[],
): Pg[] {
  const [own, recent, differs] = [new Set(status.pinned), new Set(latest), comparerFor(map)];
  const released = new Set(status.unpinned);
  const isEmptied = (id: number): boolean => {
    const osd = lookUp(map).byId.get(id);
    return osd !== undefined && (!osd.in || isParked(osd, crush));
  };
  const isPlanned = ({ pgid, acting }: Pg): boolean =>
    own.has(pgid) || released.has(pgid) || map.pgUpmaps.has(pgid) || acting.some(isEmptied);
  return pgs.filter((pg) => {
    const pin = own.has(pg.pgid) ? map.pgUpmaps.get(pg.pgid) : undefined;
    // Without an entry to compare with, only a fresh report from the PG shows that it has arrived.
    const unconfirmed = pin ? differs(pg.pgid, pg.acting, pin) : recent.has(pg.pgid) && pg.reported_epoch < map.epoch;
    return unconfirmed || !hasEveryCopy(pg.state) || (!isWhole(pg.state) && isPlanned(pg));
  });
}

/** Returns the PGs whose reports a paced operation needs by name: those that it has set going last. */
export function latestOf({ pinned = [], unpinned = [], steering }: OsdOperationStatus, map: OsdMap): string[] {
  if (!steering) return pinned;
  // The worker may have died before it could record that it had removed an entry.
  return [...unpinned, ...pinned.filter((pgid) => !map.pgUpmaps.has(pgid))];
}

/** Returns the next step in removing all of an operation's pg-upmap entries, or undefined once it has none. */
export function dropPgUpmaps({ status }: OsdOperation, map: OsdMap): UpmapStep | RecordStep | undefined {
  if (!status.pinned) return undefined;
  const pgids = pinsOf(status, map).map(({ pgid }) => pgid);
  if (pgids.length > 0) return { kind: 'removePgUpmaps', pgids: pgids.slice(0, upmapsPerStep) };
  return record({ pinned: undefined, pinning: undefined, unpinned: undefined });
}

/**
 * Sends commands concurrently, because commands that are sent together mostly land in one epoch. It waits for every
 * command even when one fails, so that none lands after the step has been checked for lateness.
 */
export async function forAll<T>(items: T[], command: (item: T) => Promise<void>): Promise<void> {
  const sent = items.map(command);
  await Promise.allSettled(sent);
  await Promise.all(sent);
}

export async function sendUpmaps(kube: Kube, ceph: Ceph, operation: OsdOperation, step: UpmapStep): Promise<void> {
  if (step.kind === 'removePgUpmaps') {
    await forAll(step.pgids, (pgid) => ceph.removePgUpmap(pgid));
    // Another operation may pin these PGs next, and its entries must not be taken for this one's.
    const { pinned = [], unpinned = [] } = operation.status;
    await kube.setStatus(OsdOperation, operation, {
      pinned: pinned.filter((pgid) => !step.pgids.includes(pgid)),
      unpinned: [...unpinned, ...step.pgids].slice(-8 * upmapsPerStep),
    });
    return;
  }
  // The PGs are recorded first, so that no entry is ever left without an owner.
  const field = step.kind === 'redirect' ? 'redirected' : 'pinned';
  const pinning = (step.kind === 'redirect' ? step.redirects : step.pgUpmaps).map(({ pgid }) => pgid);
  const all = [...(operation.status[field] ?? []).filter((pgid) => !pinning.includes(pgid)), ...pinning];
  const recorded = await kube.setStatus(OsdOperation, operation, { [field]: all, pinning });
  if (step.kind === 'redirect') await forAll(step.redirects, ({ pgid, pairs }) => ceph.setRedirects(pgid, pairs));
  else await forAll(step.pgUpmaps, ({ pgid, osds }) => ceph.setPgUpmap(pgid, osds));
  await kube.setStatus(OsdOperation, recorded, { pinning: undefined });
}

/** Removes the entries of a step that was sent late, unless the operation, as it is by now, still records them. */
export async function removeLateUpmaps(ceph: Ceph, step: UpmapStep, status?: OsdOperationStatus): Promise<void> {
  if (step.kind === 'setPgUpmaps') {
    const unrecorded = step.pgUpmaps.filter(({ pgid }) => !status?.pinned?.includes(pgid));
    await forAll(unrecorded, ({ pgid }) => ceph.removePgUpmap(pgid));
  }
  if (step.kind === 'redirect') {
    const unrecorded = step.redirects.filter(({ pgid }) => !status?.redirected?.includes(pgid));
    await forAll(unrecorded, ({ pgid }) => ceph.setRedirects(pgid, []));
  }
}
