import { mkdtempDisposable, readFile, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { chartTools, repository } from '@spirula/lab';
import { run } from '@spirula/runtime/exec';
import { beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';

const alertsFile = join(repository, 'infra/chart/files/alerts.yaml');
const { groups } = parse(await readFile(alertsFile, 'utf8')) as {
  groups: { rules: { alert: string; annotations: { runbook_url: string } }[] }[];
};
const rules = groups.flatMap((group) => group.rules);
let promtool: string;

beforeAll(async () => {
  promtool = join(await chartTools(), 'promtool');
});

async function promtoolOn(verb: 'check' | 'test', content: object): Promise<string> {
  await using folder = await mkdtempDisposable(join(tmpdir(), 'rules-'));
  const file = join(folder.path, 'rules.yaml');
  await writeFile(file, JSON.stringify(content));
  return await run([promtool, verb, 'rules', file]);
}

/** An hour of each series. */
const healthy = {
  spirula_watcher_on_duty: '1x60',
  spirula_backlog: '0x10 5 5 0x48',
  spirula_ceph_reachable: '1x10 0 1x49',
  spirula_osd_trouble: '0x60',
  spirula_stalled: '_x60',
  spirula_parked_total: '0x60',
  spirula_audit_lag: '3x60',
  'spirula_audit_records_total{type="gap"}': '0x60',
  spirula_events_dropped_total: '0x60',
  spirula_backup_age_seconds: '86400+60x60',
  spirula_backup_proven_age_seconds: '604800+60x60',
};

const cases: [string, Partial<typeof healthy>][] = [
  ['SpirulaDown', { spirula_watcher_on_duty: '1x10' }],
  ['SpirulaBacklog', { spirula_backlog: '4x60' }],
  ['SpirulaCephUnreachable', { spirula_ceph_reachable: '1x10 0x50' }],
  ['SpirulaOsdTrouble', { spirula_osd_trouble: '1x60' }],
  ['SpirulaStalled', { spirula_stalled: '1x60' }],
  ['SpirulaKeyParked', { spirula_parked_total: '0x35 1x25' }],
  ['SpirulaAuditBehind', { spirula_audit_lag: '0+50x60' }],
  ['SpirulaAuditBehind', { spirula_audit_lag: '0x10' }],
  ['SpirulaAuditGap', { 'spirula_audit_records_total{type="gap"}': '0x20 1x40' }],
  ['SpirulaAuditGap', { spirula_events_dropped_total: '0x20 7x40' }],
  ['SpirulaBackupOld', { spirula_backup_age_seconds: '172800+60x60' }],
  ['SpirulaBackupUnproven', { spirula_backup_proven_age_seconds: '691200+60x60' }],
];

test.each([['nothing', {}], ...cases])('%s fires for %j', async (alert, series) => {
  const firing = alert === 'nothing' ? [] : [{ labels: `{alertname="${alert}"}`, value: 1 }];
  const scenario = {
    interval: '1m',
    input_series: Object.entries({ ...healthy, ...series }).map(([name, values]) => ({ series: name, values })),
    promql_expr_test: [
      { expr: 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: '40m', exp_samples: firing },
    ],
  };
  expect(await promtoolOn('test', { rule_files: [alertsFile], tests: [scenario] })).toContain('SUCCESS');
});

test('every alert is tried, and links to its section of the manual', async () => {
  expect(new Set(cases.map(([alert]) => alert))).toEqual(new Set(rules.map(({ alert }) => alert)));
  const manual = await readFile(join(repository, 'docs/runbooks/monitoring.md'), 'utf8');
  for (const { alert, annotations } of rules) {
    expect(annotations.runbook_url).toBe(`docs/runbooks/monitoring.md#${alert.toLowerCase()}`);
    expect(manual).toContain(`### ${alert}\n`);
  }
});

test("promtool accepts the alerts and the dashboard's queries", async () => {
  const { panels } = JSON.parse(await readFile(join(repository, 'infra/chart/files/dashboard.json'), 'utf8')) as {
    panels: { targets: { expr: string }[] }[];
  };
  const queries = panels
    .flatMap(({ targets }) => targets)
    .map(({ expr }, index) => ({ record: `panel${index}`, expr: expr.replaceAll('$__rate_interval', '5m') }));
  expect(await promtoolOn('check', { groups: [...groups, { name: 'panels', rules: queries }] })).toContain(
    `SUCCESS: ${rules.length + queries.length} rules found`,
  );
});
