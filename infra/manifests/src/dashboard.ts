const rate = (metric: string): string => `rate(${metric}[$__rate_interval])`;

/** Each is a title, a query, a legend and a unit. Those without a legend are tables of the present. */
const panels: [string, string, string?, string?][] = [
  ['Needs a person', 'max by (kind, object_namespace, name, reason) (spirula_stalled)'],
  [
    'Waiting',
    'time() - max by (kind, object_namespace, name, reason) (spirula_waiting_since_timestamp_seconds)',
    undefined,
    's',
  ],
  ['OSDs', 'max by (name, state) (spirula_osds)', '{{name}} {{state}}'],
  ['Troubles', 'max by (name, trouble) (spirula_osd_trouble) > 0', '{{name}} {{trouble}}'],
  [
    'Operations under way',
    'sum by (action, phase) (spirula_operations{phase!~"Completed|Cancelled|Refused|Failed"})',
    '{{action}} {{phase}}',
  ],
  ['Backlog', 'max by (consumer) (spirula_backlog)', '{{consumer}}'],
  ['Passes', `sum by (component, track) (${rate('spirula_passes_total')})`, '{{component}} {{track}}', 'ops'],
  [
    'Failed passes',
    `sum by (component, track) (${rate('spirula_passes_total{result="failed"}')})`,
    '{{component}} {{track}}',
    'ops',
  ],
  [
    'Pass time, 95th percentile',
    `histogram_quantile(0.95, sum by (component, track, le) (${rate('spirula_pass_duration_seconds_bucket')}))`,
    '{{component}} {{track}}',
    's',
  ],
  ['Acts', `sum by (component, result) (${rate('spirula_acts_total')})`, '{{component}} {{result}}', 'ops'],
  ['Events not yet in the audit log', 'max(spirula_audit_lag)', 'events'],
  [
    'Memory',
    'max by (component) (process_resident_memory_bytes and on (instance) spirula_build_info)',
    '{{component}}',
    'bytes',
  ],
];

export function dashboard(): object {
  const datasource = { type: 'prometheus', uid: '${datasource}' };
  return {
    uid: 'spirula',
    title: 'Spirula',
    schemaVersion: 39,
    time: { from: 'now-6h', to: 'now' },
    refresh: '30s',
    templating: { list: [{ name: 'datasource', type: 'datasource', query: 'prometheus' }] },
    panels: panels.map(([title, expr, legendFormat, unit = 'short'], index) => ({
      id: index + 1,
      title,
      type: legendFormat ? 'timeseries' : 'table',
      datasource,
      gridPos: { x: (index % 2) * 12, y: Math.floor(index / 2) * 8, w: 12, h: 8 },
      fieldConfig: { defaults: { unit }, overrides: [] },
      targets: [
        { refId: 'A', datasource, expr, ...(legendFormat ? { legendFormat } : { instant: true, format: 'table' }) },
      ],
    })),
  };
}
