import type { Host } from '@spirula/disks';

// Each answer is the one that kube-scheduler 1.34 gives. The pods arrive for n1, which has 4 CPUs, 8 GiB and room for
// three pods. It shares its zone with n2, and n3 is in another.

interface PodCase {
  labels?: Record<string, string>;
  spec: object;
}

export interface SchedulingCase {
  name: string;
  arriving: PodCase[];
  present?: (PodCase & { on: string })[];
  node?: Partial<Host>;
  /** Part of the reason, if they cannot all be scheduled. */
  cause?: string;
}

const hostname = 'kubernetes.io/hostname';
const osd = { app: 'spirula-osd' };
const web = { app: 'web' };
const cpu = (amount: string): object => ({ resources: { requests: { cpu: amount } } });
const pinned = (spec: object = {}): PodCase => ({ labels: osd, spec: { nodeSelector: { [hostname]: 'n1' }, ...spec } });
const asking = (amount: string, spec: object = {}): PodCase => pinned({ containers: [cpu(amount)], ...spec });
const on = (node: string, labels: Record<string, string>, spec: object = {}): PodCase & { on: string } => ({
  on: node,
  labels,
  spec,
});
const busy = on('n1', web, { containers: [cpu('3')] });
const sidecar = { ...cpu('2'), restartPolicy: 'Always' };
const taint = (effect: string): Partial<Host> => ({ taints: [{ key: 'storage', effect }] });
const term = (kind: string, topologyKey: string, matchLabels: object, more: object = {}): object => ({
  affinity: {
    [kind]: {
      requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey, labelSelector: { matchLabels }, ...more }],
    },
  },
});
const spread = (topologyKey: string, more: object = {}): PodCase =>
  pinned({
    topologySpreadConstraints: [
      { topologyKey, maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule', labelSelector: { matchLabels: osd }, ...more },
    ],
  });

export const schedulingCases: SchedulingCase[] = [
  { name: 'fills a node exactly', arriving: [asking('0.3'), asking('0.7')], present: [busy] },
  {
    name: 'takes the pods together',
    arriving: [asking('1'), asking('1m')],
    present: [busy],
    cause: 'insufficient cpu',
  },
  {
    name: 'takes a limit for the request',
    arriving: [pinned({ containers: [{ resources: { limits: { memory: '9Gi' } } }] })],
    cause: 'insufficient memory',
  },
  {
    name: 'knows what a node lacks',
    arriving: [pinned({ containers: [{ resources: { limits: { 'example.com/fpga': '1' } } }] })],
    cause: 'example.com/fpga',
  },
  { name: 'counts pods', arriving: [pinned(), pinned(), pinned()], present: [busy], cause: 'insufficient pods' },
  { name: 'does not add an init container', arriving: [asking('3', { initContainers: [cpu('3')] })] },
  { name: 'counts a larger init container', arriving: [asking('1', { initContainers: [cpu('5')] })], cause: 'cpu' },
  { name: 'adds a sidecar', arriving: [asking('3', { initContainers: [sidecar] })], cause: 'cpu' },
  {
    name: 'adds a sidecar to a later init container',
    arriving: [asking('1', { initContainers: [sidecar, cpu('3')] })],
    cause: 'cpu',
  },
  { name: 'but not to an earlier one', arriving: [asking('1', { initContainers: [cpu('3'), sidecar] })] },
  { name: 'preempts a pod of lower priority', arriving: [asking('2', { priority: 9 })], present: [busy] },
  {
    name: 'unless its class forbids that',
    arriving: [asking('2', { priority: 9, preemptionPolicy: 'Never' })],
    present: [busy],
    cause: 'cpu',
  },
  { name: 'heeds a taint', arriving: [pinned()], node: taint('NoSchedule'), cause: 'storage:NoSchedule' },
  {
    name: 'and a toleration',
    arriving: [pinned({ tolerations: [{ key: 'storage', operator: 'Exists' }] })],
    node: taint('NoExecute'),
  },
  { name: 'overlooks a preference', arriving: [pinned()], node: taint('PreferNoSchedule') },
  { name: 'heeds a cordon', arriving: [pinned()], node: { cordoned: true }, cause: 'cordoned' },
  {
    name: 'heeds a selector',
    arriving: [pinned({ nodeSelector: { [hostname]: 'n1', zone: 'b' } })],
    cause: 'selector',
  },
  {
    name: 'keeps two OSDs apart',
    arriving: [0, 1].map(() => pinned(term('podAntiAffinity', hostname, osd))),
    cause: 'podAntiAffinity',
  },
  {
    name: 'keeps one out of a zone',
    arriving: [pinned(term('podAntiAffinity', 'zone', web))],
    present: [on('n2', web)],
    cause: 'podAntiAffinity',
  },
  {
    name: 'but not out of another',
    arriving: [pinned(term('podAntiAffinity', 'zone', web))],
    present: [on('n3', web)],
  },
  {
    name: 'nor for another namespace',
    arriving: [pinned(term('podAntiAffinity', 'zone', web, { namespaces: ['other'] }))],
    present: [on('n2', web)],
  },
  {
    name: "heeds a neighbour's anti-affinity",
    arriving: [pinned()],
    present: [on('n1', web, term('podAntiAffinity', hostname, osd))],
    cause: 'podAntiAffinity of',
  },
  {
    name: 'needs a partner nearby',
    arriving: [pinned(term('podAffinity', 'zone', web))],
    present: [on('n3', web)],
    cause: 'podAffinity',
  },
  { name: 'and finds one', arriving: [pinned(term('podAffinity', 'zone', web))], present: [on('n2', web)] },
  { name: 'lets the first of a group go anywhere', arriving: [pinned(term('podAffinity', 'zone', osd))] },
  { name: 'spreads a pinned pod over its own node only', arriving: [spread('zone'), spread('zone')] },
  {
    name: 'unless told otherwise',
    arriving: [spread('zone', { nodeAffinityPolicy: 'Ignore' })],
    present: [on('n2', osd)],
    cause: 'maxSkew',
  },
  {
    name: 'or it has too few domains',
    arriving: [0, 1].map(() => spread('zone', { minDomains: 2 })),
    cause: 'maxSkew',
  },
  { name: 'needs the label to spread by', arriving: [spread('rack')], cause: 'label rack' },
  { name: 'unless that is a wish', arriving: [spread('rack', { whenUnsatisfiable: 'ScheduleAnyway' })] },
];
