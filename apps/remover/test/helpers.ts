import { type Forecast, operationFinalizer, type OsdOperation, type TargetOsd } from '@spirula/api';
import { cluster, now, operation, osdNode, record } from '@spirula/api/fixtures';
import { type CephOsd, Crush, type OsdMap } from '@spirula/ceph';
import { cephOsd, osdMap, type PgChange, pgDump, pool } from '@spirula/ceph/fixtures';
import { readSettings } from '@spirula/storage-spec';
import { decide } from '../src/decide.ts';
import type { CephFacts, Facts, OsdFacts, ForecastResult, Workload } from '../src/facts.ts';
import type { Step } from '../src/steps.ts';

export const disk = { id: 'wwn:sdb', path: '/dev/sdb' };
export const targetOsd: TargetOsd = {
  id: 3,
  uuid: 'old',
  fate: 'SwapData',
  node: 'n1',
  disk,
  encrypted: true,
  crushHost: 'n1',
  wipeBegun: true,
  before: { up: true, in: true, replicas: 1, crushWeight: 2 },
  outEpoch: 10,
};
export const destroyed = { destroyed: true, uuid: '00000000' };
export const running = { osd: { up: true }, workload: { replicas: 1, pods: 1 } };

export interface Change extends Partial<Omit<Facts, 'ceph' | 'osds'>> {
  status?: OsdOperation['status'];
  spec?: Partial<OsdOperation['spec']>;
  deleted?: boolean;
  labels?: Record<string, string>;
  targetOsd?: Partial<TargetOsd>;
  /** Null for none. */
  osd?: Partial<CephOsd> | null;
  workload?: Partial<Workload> | null;
  seen?: Partial<OsdFacts>;
  weight?: number;
  map?: Partial<OsdMap>;
  pgs?: PgChange[];
  asked?: Partial<CephFacts>;
  unreachable?: string;
  /** A second OSD of the same operation. */
  second?: Pick<Change, 'osd' | 'workload' | 'targetOsd'>;
}

/** By default: the moment at which everything is ready for the destroy of osd.3, in a replacement. */
export function factsFor(change: Change): Facts {
  const { status, spec, deleted, seen, weight = 2, map, pgs = [{}], asked, unreachable, second } = change;
  const fate = spec?.action?.endsWith('Remove') ? 'Remove' : 'SwapData';
  const parts = [{ ...change, id: 3, uuid: 'old' }, ...(second ? [{ ...second, id: 4, uuid: 'other' }] : [])].map(
    (part) => {
      const { id, uuid } = part;
      const own: TargetOsd = { ...targetOsd, id, uuid, fate, ...part.targetOsd };
      const held = { replicas: 0, pods: 0, holder: { name: 'op', running: true }, readyForSwap: false };
      const workload =
        part.workload === null
          ? undefined
          : { record: record({ id, uuid }), fate: own.fate ?? 'SwapData', ...held, ...part.workload };
      const node = osdNode({ osds: [{ ...record(), state: 'Up', in: true }] });
      return {
        own,
        facts: {
          id,
          workload,
          node,
          nodeGone: false,
          closing: false,
          wipeJob: { state: 'Absent' },
          ...seen,
        } satisfies OsdFacts,
        osds: part.osd === null ? [] : [cephOsd({ id, uuid, up: false, in: false, ...part.osd })],
      };
    },
  );
  const osds = parts.flatMap((part) => part.osds);
  const host = { id: -2, name: 'n1', type: 'host', children: osds.map(({ id }) => id) };
  const leaves = osds.map(({ id }) => ({ id, name: `osd.${id}`, type: 'osd', children: [], crush_weight: weight }));
  const others = [0, 1, 2].map((id) => cephOsd({ id, uuid: `uuid-${id}` }));
  const metadata = {
    labels: change.labels,
    finalizers: [operationFinalizer],
    deletionTimestamp: deleted ? now.toISOString() : undefined,
  };
  const usual = { phase: 'Destroying', osds: parts.map(({ own }) => own), cryptClose: { state: 'Closed' } } as const;
  const heldPgs = ['1.0'];
  return {
    now: now.getTime(),
    operation: operation({ ...usual, heldPgs, ...status }, spec, metadata),
    cluster: cluster(),
    settings: readSettings({}),
    resolvedTarget: { ids: parts.map(({ own }) => own.id) },
    admissions: [],
    isAdmitted: false,
    reservations: [],
    ...change,
    osds: parts.map(({ facts }) => facts),
    ceph:
      unreachable === undefined
        ? {
            map: osdMap({ osds: [...others, ...osds], pools: [pool({ pg_num: pgs.length })], ...map }),
            crush: new Crush({ nodes: [host, ...leaves] }, []),
            pgs: pgDump(...pgs),
            safeToDestroy: 'Safe',
            notYetOff: [],
            ...asked,
          }
        : { unreachable },
  };
}

export function forecastResult(forecast: Partial<Forecast> = {}, more: Partial<ForecastResult> = {}): ForecastResult {
  const figures = {
    epoch: 11,
    osds: [3],
    pgs: 3,
    pgIds: [],
    bytes: 3000,
    freePercent: 50,
    unmetPools: [],
    counted: [],
  };
  return { forecast: { verdict: 'Safe', message: '', ...figures, ...forecast }, clean: true, ...more };
}

function brief(step: Step): string {
  if (step.kind === 'enter') return `enter ${step.reason ?? step.phase}`;
  if (step.kind === 'wait')
    return `${step.reconcileStatus.state === 'Stalled' ? 'stall' : 'wait'} ${step.reconcileStatus.reason}`;
  if (step.kind === 'record') return `record ${Object.keys(step.fields).join()}`;
  if (step.kind === 'admit') return 'admit';
  if (step.kind === 'redirect')
    return `redirect ${step.redirects.map(({ pgid, pairs }) => `${pgid}:${pairs.join(';')}`).join()}`;
  if (step.kind === 'ask' && 'undone' in step) return 'ask placements';
  if (step.kind === 'ask' && 'homeAfter' in step) return 'ask home';
  if (step.kind === 'weigh' || step.kind === 'reweight')
    return `${step.kind} ${step.weights.map(({ id, weight }) => `${id}=${weight}`).join()}`;
  if (step.kind === 'setPgUpmaps') return `setPgUpmaps ${step.pgUpmaps.map(({ pgid }) => pgid).join()}`;
  if (step.kind === 'createWipeJob')
    return `wipe ${[...step.task.disks.map(({ path }) => path), ...step.task.claims].join()}`.trim();
  if (step.kind === 'destroy' || step.kind === 'purge')
    return `${step.kind} ${step.id}${step.force ? ' by force' : ''}`;
  return Object.values(step).join(' ');
}

export const stepFor = (change: Change): string => brief(decide(factsFor(change)));
export type Row = [string, Change, string];
