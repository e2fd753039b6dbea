import type { Backup } from '@spirula/backup';
import { UsageError } from '../errors.ts';
import { remark } from '../output.ts';

// Several Ceph clusters may share a repository, and have claims of the same names.

const clustersIn = (backups: Backup[]): (string | undefined)[] => [...new Set(backups.map(({ fsid }) => fsid))];
const listOf = (backups: Backup[]): string =>
  clustersIn(backups)
    .map((fsid) => fsid ?? 'a cluster that cannot be told')
    .join(', ');

function clusterNamed(backups: Backup[], start: string): string {
  const [fsid, second] = clustersIn(backups).filter((one) => one?.startsWith(start));
  if (fsid === undefined || second !== undefined)
    throw new UsageError(`--fsid ${start} does not name one cluster. The backups are of ${listOf(backups) || 'none'}.`);
  return fsid;
}

/** The cluster whose backups a prune is for. It is undefined if no backup names one. */
export function clusterToPrune(backups: Backup[], fsid: string | undefined): string | undefined {
  if (fsid !== undefined) return clusterNamed(backups, fsid);
  const [only, ...more] = clustersIn(backups);
  if (more.length > 0)
    throw new UsageError(`The backups may be of several Ceph clusters: ${listOf(backups)}. Name yours with --fsid.`);
  return only;
}

export interface Wanted {
  /** An id or the start of one, or a claim as NAMESPACE/NAME. */
  which: string;
  before: number;
  fsid?: string;
  /** The fsid of the cluster that is restored to. */
  here: string;
}

/**
 * A claim's name means this cluster's claim. A cluster that has no backups at all is taken for one that was built anew,
 * if only one other is in the repository. A backup that names no cluster is taken only if no other could be meant.
 */
function ofOneCluster(all: Backup[], named: Backup[], { which, fsid, here }: Wanted): Backup[] {
  const meant = fsid === undefined ? here : clusterNamed(all, fsid);
  const own = named.filter((backup) => backup.fsid === meant);
  if (own.length > 0 || named.length === 0 || fsid !== undefined) return own;
  const others = clustersIn(all).filter((one) => one !== undefined && one !== here);
  const isRebuilt = others.length === 1 && !all.some((backup) => backup.fsid === here);
  const isPlain = clustersIn(named).length === 1 && new Set(named.map(({ clusterId }) => clusterId)).size === 1;
  if (!isPlain || (others.length > 0 && !isRebuilt))
    throw new UsageError(
      `No backup of ${which} is known to be of this Ceph cluster, ${here}. They are of ${listOf(named)}. Choose with --fsid, or give a backup's id.`,
    );
  remark(`No backup of ${which} names this Ceph cluster. This one is of ${listOf(named)}.`);
  return named;
}

export function chooseBackup(backups: Backup[], wanted: Wanted): Backup {
  const { which, before } = wanted;
  const isClaim = which.includes('/');
  const named = backups.filter(({ id, claim }) => (isClaim ? claim === which : id.startsWith(which)));
  const matches = (isClaim ? ofOneCluster(backups, named, wanted) : named).filter(
    ({ time }) => time.getTime() <= before,
  );
  const last = matches.at(-1);
  if (!last) throw new Error(`There is no such backup of ${which}. "spirula backup list" shows all.`);
  if (!isClaim && matches.length > 1) throw new UsageError(`Several backups begin with ${which}. Give more of the id.`);
  if (last.damaged)
    throw new Error(
      `A repair has cut data out of the backup ${last.id.slice(0, 8)}, so it cannot be restored. Choose another from "spirula backup list ${last.claim}".`,
    );
  if (last.failedDrill) {
    const failed = `The backup ${last.id.slice(0, 8)} failed its drill, so its restore may fail or give wrong bytes.`;
    if (isClaim) throw new Error(`${failed} Give the id of this or another from "spirula backup list ${last.claim}".`);
    remark(failed);
  }
  if (new Set(matches.map(({ uid }) => uid)).size > 1)
    remark(`Several claims have been called ${which}. This is the newest backup of any; give an id for another.`);
  return last;
}
