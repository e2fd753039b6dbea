import { type CephReport, reportData, type ReportedOsd, reportIn } from '@spirula/api';
import { expect, test } from 'vitest';
import { isOutdated } from '../src/health/ceph-report.ts';

const usual = { id: 0, state: 'up', in: true, location: '', weight: 1, reweight: 1, sizeBytes: 1000 } as const;
const reportOf = (osd: Partial<ReportedOsd>, checks: CephReport['checks'] = []): CephReport => ({
  at: '',
  osds: [{ ...usual, usedBytes: 400, latencyMs: 60, class: undefined, ...osd }],
  checks,
});
const stored = reportIn(reportData(reportOf({})));

test.each<[Partial<ReportedOsd>, boolean]>([
  [{}, false],
  [{ usedBytes: 409, latencyMs: 115 }, false],
  [{ usedBytes: 390 }, true],
  [{ latencyMs: 120 }, true],
  [{ latencyMs: 2 }, true],
  [{ state: 'down' }, true],
  [{ pgs: 3 }, true],
])('after %j the report is written again: %s', (osd, expected) => {
  expect(isOutdated(stored, reportOf(osd))).toBe(expected);
});

test('a new health check is written, and so is a report that is missing or damaged', () => {
  const check = { code: 'OSD_DOWN', severity: 'HEALTH_WARN', message: '1 osds down', details: [], osds: [0] };
  expect(isOutdated(stored, reportOf({}, [check]))).toBe(true);
  expect(isOutdated(reportIn({ report: 'junk' }), reportOf({}))).toBe(true);
});

test("the balancer's few moves are not written, and a drain's are", () => {
  const full = reportOf({ pgs: 100 });
  expect([98, 104, 90, 0].map((pgs) => isOutdated(full, reportOf({ pgs })))).toEqual([false, false, true, true]);
});
