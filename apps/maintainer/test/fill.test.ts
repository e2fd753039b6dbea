import type { OsdOperationSpec, OsdOperationStatus } from '@spirula/api';
import { cluster, now, operation, record } from '@spirula/api/fixtures';
import { Crush, type Placement } from '@spirula/ceph';
import { cephOsd, osdMap, type PgChange, pgDump, pool } from '@spirula/ceph/fixtures';
import { readSettings } from '@spirula/storage-spec';
import { expect, test } from 'vitest';
import { decideFill } from '../src/fill/decide.ts';
import type { FillFacts } from '../src/fill/facts.ts';

const pgids = ['1.0', '1.1', '1.2'];
const placedOn = (raw: number[], up = raw): Placement => new Map(pgids.map((pgid) => [pgid, { raw, up }]));
const figures = { epoch: 1, osds: [3], pgs: 3, pgIds: [], bytes: 3000, freePercent: 50, unmetPools: [], counted: [] };
const closed = { windows: ['03:07-03:08'] };

interface Change extends Partial<FillFacts> {
  /** The CRUSH weight of osd.3. */
  weight?: number;
  policy?: object;
  spec?: Partial<OsdOperationSpec>;
  status?: OsdOperationStatus;
  pg?: PgChange;
}

/** By default: a Fill that is about to move three PGs onto the parked osd.3. */
function stepFor({ policy, spec, status, pg, weight = 2 ** -16, ...more }: Change): string {
  const forecast = { verdict: 'Safe', message: '', ...figures } as const;
  const usual: OsdOperationStatus = { phase: 'Filling', kept: [{ id: 3, uuid: 'uuid-3', weight: 2 }], forecast };
  const osds = [0, 1, 2, 3].map((id) => cephOsd({ id, uuid: `uuid-${id}` }));
  const step = decideFill({
    now: now.getTime(),
    operation: operation({ ...usual, ...status }, { action: 'Fill', target: { osds: [3] }, ...spec }),
    cluster: cluster(),
    settings: readSettings({ policy }),
    osds: [{ record: record({ id: 3, uuid: 'uuid-3' }) }],
    operations: [],
    preparing: [],
    placements: { now: placedOn([0, 1, 2]), goal: placedOn([0, 1, 3]) },
    ceph: {
      map: osdMap({ osds, pools: [pool({ pg_num: 3 })] }),
      crush: new Crush({ nodes: [{ id: 3, name: 'osd.3', type: 'osd', children: [], crush_weight: weight }] }, []),
      statistics: {
        pgs: pgDump(...pgids.map((pgid) => ({ pgid, ...pg }))),
        usage: new Map([[3, { total: 2 ** 41, used: 0 }]]),
      },
    },
    ...more,
  });
  if (step.kind === 'wait') return `wait ${step.reconcileStatus.reason}`;
  if (step.kind === 'redirect') return `redirect ${step.redirects.map(({ pgid }) => pgid).join()}`;
  if (step.kind === 'setPgUpmaps') return `pin ${step.pgUpmaps.length}`;
  return step.kind === 'enter' ? `enter ${step.phase}` : step.kind;
}

const undersized = { state: 'active+undersized+degraded', acting: [0, 1] };

test.each<[string, Change, string]>([
  ['without a limit it gives the weights at once', {}, 'enter Weighting'],
  [
    'it waits for other disks that are being prepared',
    { spec: { gather: true }, status: { phase: 'Pending' }, preparing: ['n2'] },
    'wait Gathering',
  ],
  ['it sends as many PGs as the pace allows', { policy: { pace: 2 } }, 'pin 2'],
  ['it sends none outside a window', { policy: closed }, 'wait OutsideWindow'],
  [
    'nor because another OSD is restarting',
    { policy: closed, pg: undersized, placements: { now: placedOn([0, 1, 2], [0, 1]), goal: placedOn([0, 1, 3]) } },
    'wait OutsideWindow',
  ],
  [
    'but copies that have nowhere else to go do not wait',
    { policy: closed, pg: undersized, placements: { now: placedOn([0, 1]), goal: placedOn([0, 1, 3]) } },
    'enter Weighting',
  ],
  [
    'nor does a recovery that has run out of room',
    { policy: closed, pg: { state: 'active+undersized+degraded+backfill_toofull' } },
    'enter Weighting',
  ],
  [
    'other PGs that wait for room do not use up the pace',
    { policy: { pace: 2 }, pg: { state: 'active+remapped+backfill_toofull' } },
    'pin 2',
  ],
  ['if it chooses the PGs, it does so without a limit too', { status: { choosesPgs: true } }, 'pin 3'],
  [
    'and stops backfill before the weights would move the others',
    { status: { phase: 'Weighting', steeredAt: now.toISOString(), holdsBackfill: true } },
    'holdBackfill',
  ],
  [
    'then it sends back the PGs that CRUSH has moved, but not one that it had sent there itself',
    {
      weight: 2,
      status: { phase: 'Weighting', steeredAt: new Date(0).toISOString(), pinned: ['1.1'] },
      placements: { now: placedOn([0, 1, 3]), goal: placedOn([0, 1, 2]) },
    },
    'redirect 1.0,1.2',
  ],
  ['a cancel gives no weight', { spec: { cancel: true } }, 'enter Cancelled'],
  ['and comes too late once that has begun', { spec: { cancel: true }, status: { phase: 'Weighting' } }, 'weigh'],
  ['a target that names no OSD is refused', { spec: { target: { node: 'n1' } } }, 'enter Refused'],
])('%s', (_, change, step) => {
  expect(stepFor(change)).toBe(step);
});
