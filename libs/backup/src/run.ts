import { formatBytes } from '@spirula/api';
import type { Kube } from '@spirula/kube';
import { messageOf } from '@spirula/runtime';
import pMap from 'p-map';
import type { Backup } from './backup.ts';
import { withClusters } from './catalogue.ts';
import { clusterOf, roomInPools } from './ceph.ts';
import { openOrCreate } from './create.ts';
import { type Candidate, chooseDrills, drill } from './drill.ts';
import { recordEvent } from './events.ts';
import { inTurn } from './lease.ts';
import { dropAllSnapshots, tidy } from './leftovers.ts';
import { type Catalogue, histories, type NoteFields, writeNote } from './notes.ts';
import { interrupted } from './program.ts';
import { expired, prune, type Rules } from './prune.ts';
import { imageNamed, specOfPool } from './rbd.ts';
import { type BackupRecord, writeBackupRecords } from './records.ts';
import { save, type Saved } from './save.ts';
import { withScratch } from './scratch.ts';
import type { Tools } from './tools.ts';
import { findVolumes, type Scope, type Volume } from './volumes.ts';

export interface RunOptions extends Scope {
  parallel: number;
  full?: boolean;
  scratch?: string;
  /** How many backups are restored and compared. */
  drills: number;
  /** The rules for which backups are kept. Without rules, nothing is pruned. */
  pruning?: Rules & { readData: number };
  onResult(result: Result): void;
}

/** How a volume's backup or its drill has ended. */
export interface Result {
  claim: string;
  ok: boolean;
  message: string;
  saved?: Saved;
}

export interface Report {
  volumes: Result[];
  drills: Result[];
  pruned: Backup[];
  pruneError?: string;
}

/** Backs up each bound volume, whatever becomes of the others. Then it drills and prunes. */
export function backUp(kube: Kube, tools: Tools, options: RunOptions): Promise<Report> {
  return inTurn(kube, tools, options.namespace, async () => {
    const cluster = await clusterOf(tools.rbd);
    return new Run(kube, tools, options, cluster.fsid, await findVolumes(kube, tools, cluster, options)).perform();
  });
}

function describe({ backup: { id }, readBytes, whole }: Saved): string {
  const read = whole === undefined ? 'of changes' : `from the whole image, because ${whole}`;
  return `Saved as ${id.slice(0, 8)}. Read ${formatBytes(readBytes)} ${read}.`;
}

class Run {
  readonly #kube: Kube;
  readonly #tools: Tools;
  readonly #options: RunOptions;
  readonly #fsid: string;
  readonly #bound: Volume[];
  readonly #released: Volume[];
  /** By the claim's uid, the backups of this run that no drill has shown to be bad. */
  readonly #good = new Map<string, Backup>();
  #catalogue: Catalogue = { backups: [], notes: [] };

  constructor(kube: Kube, tools: Tools, options: RunOptions, fsid: string, volumes: Volume[]) {
    this.#kube = kube;
    this.#tools = tools;
    this.#options = options;
    this.#fsid = fsid;
    this.#bound = volumes.filter(({ bound }) => bound);
    this.#released = volumes.filter(({ bound, lost }) => !bound && lost === undefined);
  }

  async perform(): Promise<Report> {
    await this.#open();
    const volumes = await this.#saveAll();
    const chosen = await this.#chooseDrills().catch(async (error: unknown) => {
      await this.#record();
      throw error;
    });
    // A backup that is about to be drilled counts as good only once it has passed.
    for (const { volume } of chosen) this.#good.delete(volume.uid);
    await this.#record();
    await this.#followDeletions();
    const drills = await this.#drill(chosen);
    if (drills.length > 0) await this.#record();
    try {
      return { volumes, drills, pruned: await this.#prune() };
    } catch (error) {
      return { volumes, drills, pruned: [], pruneError: messageOf(error) };
    }
  }

  async #open(): Promise<void> {
    const { restic, warn } = this.#tools;
    // A claim is recorded before anything can fail, so that the alert covers it.
    await this.#record();
    this.#catalogue = await openOrCreate(restic, warn).catch(async (error: unknown) => {
      const failed = (volume: Volume): Promise<void> =>
        recordEvent(this.#kube, this.#tools, volume, 'FailedBackup', messageOf(error));
      await pMap(this.#bound, failed, { concurrency: 8 });
      throw error;
    });
  }

  #record(): Promise<void> {
    const { namespace, pools } = this.#options;
    const historyOf = histories(this.#catalogue);
    const entries = this.#bound.map(({ claim, uid, image, dataPool = '' }): BackupRecord => {
      const { lastDrill, lastProven, failing } = historyOf(uid);
      return {
        claim,
        pool: pools.includes(image.pool) ? image.pool : dataPool,
        lastGood: this.#good.get(uid)?.time.toISOString(),
        lastProven: lastProven?.toISOString(),
        drillFailed: lastDrill && failing,
      };
    });
    return writeBackupRecords(this.#kube, namespace, pools, entries).catch((error: unknown) =>
      this.#tools.warn(`The times of the last backups were not recorded: ${messageOf(error)}`),
    );
  }

  async #saveAll(): Promise<Result[]> {
    const { parallel, full, scratch: folder } = this.#options;
    const { backups, notes } = this.#catalogue;
    const historyOf = histories(this.#catalogue);
    const fsid = this.#fsid;
    const results = await withScratch(folder, this.#tools.warn, (scratch) => {
      const one = async (volume: Volume): Promise<Result> => {
        const { claim, uid } = volume;
        const previous = backups.findLast((backup) => backup.uid === uid && backup.time.getTime() <= Date.now());
        const afterDrill = historyOf(uid).failing ? 'its last drill failed' : undefined;
        const result = await save(this.#tools, volume, {
          fsid,
          previous,
          whole: full ? 'it was asked for' : afterDrill,
          scratch,
        }).then(
          (saved): Result => ({ claim, ok: true, saved, message: describe(saved) }),
          (error: unknown): Result => ({ claim, ok: false, message: messageOf(interrupted.reason ?? error) }),
        );
        if (result.saved) this.#good.set(uid, result.saved.backup);
        this.#options.onResult(result);
        await recordEvent(
          this.#kube,
          this.#tools,
          volume,
          result.ok ? 'SuccessfulBackup' : 'FailedBackup',
          result.message,
        );
        return result;
      };
      return pMap(this.#bound, one, { concurrency: parallel });
    });
    this.#catalogue = { backups: withClusters([...backups, ...this.#good.values()]), notes };
    return results;
  }

  /** This cluster's backups in the pools, by the claim's uid. An erasure-coded pool is known by the pool of its images. */
  #newestInPools(): Map<string, Backup> {
    const pools = [...this.#options.pools, ...[...this.#bound, ...this.#released].map(({ image }) => image.pool)];
    const isInPools = ({ image, dataPool = '' }: Backup): boolean =>
      pools.includes(imageNamed(image).pool) || pools.includes(dataPool);
    const own = this.#catalogue.backups.filter(
      (backup) => (backup.fsid ?? this.#fsid) === this.#fsid && isInPools(backup),
    );
    return new Map(own.map((backup) => [backup.uid, backup]));
  }

  /**
   * Lets Ceph remove the images of deleted claims, and notes those claims. One counts as deleted only if its volume is
   * released or its image is gone, because another Kubernetes cluster may use the same Ceph cluster and repository.
   */
  async #followDeletions(): Promise<void> {
    for (const { image } of this.#released) await dropAllSnapshots(this.#tools, image);
    const newest = [...this.#newestInPools().values()];
    const images = await tidy(
      this.#tools,
      newest.map(({ image }) => imageNamed(image)),
    );
    const historyOf = histories(this.#catalogue);
    const uidsOf = (volumes: Volume[]): Set<string> => new Set(volumes.map(({ uid }) => uid));
    const [bound, released] = [uidsOf(this.#bound), uidsOf(this.#released)];
    for (const { uid, image: spec, fsid } of newest) {
      if (fsid === undefined || bound.has(uid) || historyOf(uid).deleted) continue;
      const image = imageNamed(spec);
      if (released.has(uid) || images.get(specOfPool(image))?.includes(image.name) === false)
        await this.#note({ uid, event: 'ClaimDeleted' });
    }
  }

  async #note(fields: NoteFields): Promise<void> {
    this.#catalogue.notes.push(await writeNote(this.#tools.restic, fields));
  }

  async #chooseDrills(): Promise<Candidate[]> {
    interrupted.throwIfAborted();
    const historyOf = histories(this.#catalogue);
    const candidates = this.#bound.flatMap((volume) => {
      const backup = this.#good.get(volume.uid);
      return backup ? [{ volume, backup, history: historyOf(volume.uid) }] : [];
    });
    if (!candidates.some(({ history }) => history.failing || this.#options.drills > 0)) return [];
    const { chosen, tooLarge } = chooseDrills(candidates, this.#options.drills, await roomInPools(this.#tools.rbd));
    for (const { volume } of tooLarge)
      this.#tools.warn(`${volume.claim} gets no drill, because its pool has too little room for a copy.`);
    return chosen;
  }

  async #drill(chosen: Candidate[]): Promise<Result[]> {
    const results: Result[] = [];
    for (const candidate of chosen) {
      const { volume, backup } = candidate;
      const what = `The drill of ${backup.id.slice(0, 8)}`;
      const { ok, message } = await drill(this.#tools, candidate).then(
        () => ({ ok: true, message: `${what} restored it byte for byte.` }),
        (error: unknown) => ({
          ok: false,
          message: `${what} failed, so the next run reads the image whole. ${messageOf(error)}`,
        }),
      );
      interrupted.throwIfAborted();
      if (ok) this.#good.set(volume.uid, backup);
      const result = { claim: volume.claim, ok, message };
      results.push(result);
      this.#options.onResult(result);
      await recordEvent(this.#kube, this.#tools, volume, ok ? 'SuccessfulDrill' : 'FailedDrill', message);
      const { uid, snapshot } = backup;
      await this.#note(ok ? { uid, event: 'DrillPassed' } : { uid, event: 'DrillFailed', snapshot });
    }
    return results;
  }

  /** Prunes the backups of the claims that have just had a good one, and of those that were deleted from these pools. */
  async #prune(): Promise<Backup[]> {
    const { pruning } = this.#options;
    if (!pruning) return [];
    const [historyOf, inPools] = [histories(this.#catalogue), this.#newestInPools()];
    const old = expired(this.#catalogue, this.#fsid, pruning, new Date()).filter(
      ({ uid }) => this.#good.has(uid) || (inPools.has(uid) && historyOf(uid).deleted),
    );
    await prune(this.#tools.restic, this.#catalogue, old, pruning.readData);
    return old;
  }
}
