import { type CephReport, formatBytes, type NodeSummary, percentUsed, type ReportedOsd } from '@spirula/api';
import type { RookOsdView } from './rook-osds.ts';

export interface OsdRow extends ReportedOsd {
  usedPercent?: number;
  /** It is absent for an OSD that neither a node of this OsdCluster nor Rook is known to have. */
  runBy?: 'spirula' | 'rook';
  /** The serial of its disk, or else the best name that is known. */
  disk?: string;
}

/** A line of the tree: a CRUSH bucket with the sums of what is below it, or an OSD. */
export interface TreeLine {
  depth: number;
  name: string;
  cells: (string | number | undefined)[];
}

export const osdColumns = [
  'STATE',
  'CLASS',
  'WEIGHT',
  'SIZE',
  'USED',
  'PGS',
  'VERSION',
  'LATENCY',
  'DISK',
  'WEAR',
  'FAILS BY',
  'RUN BY',
];

/** `onClaims` are the ids of the OSDs in this OsdCluster's device sets. */
export function osdRows(
  { osds }: CephReport,
  nodes: NodeSummary[],
  rooks: RookOsdView[],
  onClaims: Map<number, string | undefined>,
): OsdRow[] {
  const own = new Map(
    nodes.flatMap(({ status }) => status.osds ?? []).map(({ id, disk }) => [id, disk?.serial ?? disk?.id]),
  );
  const paths = new Map(rooks.map(({ id, path }) => [id, path]));
  return osds.map((osd) => {
    const [{ id }, percent] = [osd, percentUsed(osd)];
    return {
      ...osd,
      usedPercent: percent === undefined ? undefined : Number(percent.toFixed(2)),
      runBy: own.has(id) || onClaims.has(id) ? 'spirula' : paths.has(id) ? 'rook' : undefined,
      disk: own.get(id) ?? onClaims.get(id) ?? osd.device ?? paths.get(id),
    };
  });
}

function figures(rows: OsdRow[]): TreeLine['cells'] {
  const sum = (field: 'weight' | 'sizeBytes' | 'usedBytes' | 'pgs'): number =>
    rows.reduce((total, row) => total + (row[field] ?? 0), 0);
  const size = sum('sizeBytes');
  return [
    sum('weight').toFixed(5),
    size ? formatBytes(size) : undefined,
    size ? `${Math.round((100 * sum('usedBytes')) / size)}%` : undefined,
    sum('pgs'),
  ];
}

function cellsOf(row: OsdRow): TreeLine['cells'] {
  const { state, reweight, latencyMs, wearPercent } = row;
  const words = [
    state,
    ...(row.in ? [] : ['out']),
    ...(row.in && reweight < 1 ? [`reweight=${Number(reweight.toFixed(5))}`] : []),
  ];
  return [
    words.join(','),
    row.class,
    ...figures([row]),
    row.version,
    latencyMs === undefined ? undefined : `${Math.round(latencyMs)}ms`,
    row.disk,
    wearPercent === undefined ? undefined : `${wearPercent}%`,
    row.failsBy?.slice(0, 10),
    row.runBy,
  ];
}

const { compare } = new Intl.Collator('en', { numeric: true });

/** Arranges OSDs as the CRUSH map does. An OSD that has never booted is in no bucket, and comes last. */
export function treeOf(rows: OsdRow[], depth = 0): TreeLine[] {
  const buckets = Map.groupBy(rows, ({ location }) => location.split(' ')[depth] ?? '');
  const below = [...buckets]
    .filter(([bucket]) => bucket !== '')
    .toSorted(([a], [b]) => compare(a, b))
    .flatMap(([bucket, own]): TreeLine[] => {
      const up = `${own.filter(({ state }) => state === 'up').length}/${own.length}`;
      return [
        { depth, name: bucket.replace('=', ' '), cells: [up, undefined, ...figures(own)] },
        ...treeOf(own, depth + 1),
      ];
    });
  return [...below, ...(buckets.get('') ?? []).map((row) => ({ depth, name: `osd.${row.id}`, cells: cellsOf(row) }))];
}
