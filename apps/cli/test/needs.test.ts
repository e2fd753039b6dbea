import {
  OsdNode,
  type OsdClusterStatus,
  type OsdOperation,
  OsdOperationSpec,
  Phase,
  type ReconcileStatus,
  statusFor,
  TargetOsd,
} from '@spirula/api';
import { cluster, device, now, operation } from '@spirula/api/fixtures';
import { expect, test } from 'vitest';
import { statusScreen } from '../src/commands/status.ts';
import { serviceKinds } from '../src/needs/situation.ts';
import { pageOf } from '../src/ui/page.ts';
import type { ViewModel } from '../src/ui/view-model.ts';
import { emptyModel } from './view-model.ts';

const disk = { id: 'd', path: '/dev/sda', serial: 'S1' };
const osd = { id: 3, uuid: 'u', fsid: 'f', mode: 'raw', encrypted: false, location: 'host=n1', node: 'n1', disk };
const { metadata } = cluster();
const said = (state: ReconcileStatus['state'], reason: string, message: string, next?: string): object =>
  statusFor({ state, reason, message, next }, {}, 1, now);
const trouble = (kind: string, next: string): NonNullable<OsdClusterStatus['troubles']>[number] => ({
  osd: 3,
  kind,
  message: `osd.3 has the trouble ${kind}.`,
  next,
  since: now.toISOString(),
});

interface Change extends Partial<ViewModel> {
  state?: string;
  isPresent?: boolean;
  node?: object;
  status?: OsdClusterStatus;
  suspend?: boolean;
}

function modelOf({ state = 'Up', isPresent = true, node, status, suspend, ...more }: Change): ViewModel {
  const own = {
    ...node,
    osds: [{ ...osd, state, in: true }],
    disks: isPresent ? [{ ...disk, use: 'data', reason: '', osdIds: [3] }] : [],
    inventory: isPresent ? [device('sda', { ...disk, signature: 'ceph_bluestore' })] : [],
  };
  const nodes = [OsdNode.schema.parse({ metadata, spec: { cluster: 'main', node: 'n1' }, status: own })];
  const whole = {
    metadata,
    spec: { ...cluster().spec, suspend },
    status: { ...said('Ready', 'Settled', 'All is well.'), ...status },
  };
  return { ...emptyModel, cluster: whole, nodes, swapNodes: nodes, ...more };
}

/** Returns the next steps that `status` prints, once it is sure that the page shows the same, and names the same disks. */
function nextSteps(change: Change): { steps: string[]; pulls: boolean } {
  const model = modelOf(change);
  const lines = statusScreen(model, []).lines();
  const page = pageOf(model, new URLSearchParams({ node: 'n1' })).text;
  const steps = lines.flatMap((line) => /^ {2}Next: (.*)/.exec(line)?.[1] ?? []);
  const shown = [...page.matchAll(/<p class="next">(.*?)<\/p>/g)].map(([, markup = '']) =>
    markup.replaceAll(/<\/?code>/g, '"').replaceAll(/&#(\d+);/g, (_, code) => String.fromCodePoint(Number(code))),
  );
  expect(shown).toEqual(steps);
  const pulls = lines.some((line) => /\b(Pull|Swap) /.test(line));
  // The legend has the words "Pull this disk" once, whatever the disks are.
  expect(/Pull the disk|Swap \/dev/.test(page) || page.split('Pull this disk').length > 2).toBe(pulls);
  return { steps, pulls };
}

function operationIn(
  action: OsdOperation['spec']['action'],
  phase: Phase,
  status: object,
  spec: object = {},
): OsdOperation {
  const fate = { Replace: 'SwapData', Rebuild: 'Rebuild' }[action as string] ?? 'Remove';
  const osds = [TargetOsd.parse({ ...osd, fate, before: { up: true, in: true, replicas: 1 } })];
  return operation({ phase, osds, ...status }, { action, target: { osds: [3] }, ...spec });
}

const actions = OsdOperationSpec.shape.action.options;
// Only a replacement and a rebuild ever wait for a disk.
const phasesOf = (action: string): Phase[] =>
  Phase.options.filter((phase) => phase !== 'ReadyForSwap' || ['Replace', 'Rebuild'].includes(action));

test.each(actions.flatMap((action) => phasesOf(action).map((phase) => [action, phase] as const)))(
  '%s in the phase %s',
  (action, phase) => {
    const state = ['ReadyForSwap', 'Provisioning', 'Wiping'].includes(phase) ? 'Destroyed' : 'Up';
    const isSwap = action === 'Replace' && phase === 'ReadyForSwap';
    const working = operationIn(action, phase, said('Reconciling', 'Working', 'It is working.', 'It goes on.'));
    expect(nextSteps({ state, operations: [working] })).toEqual({
      steps: isSwap ? ['Swap /dev/sda (serial S1) on n1 for a blank disk.'] : [],
      pulls: isSwap,
    });
    if (isSwap) return;
    const isOver = ['Completed', 'Cancelled', 'Refused', 'Failed'].includes(phase) || action.startsWith('Forecast');
    const stalled = operationIn(action, phase, said('Stalled', 'Stuck', 'It is stuck.', 'Run "spirula mend".'));
    expect(nextSteps({ state, operations: [stalled] })).toEqual({
      steps: isOver ? [] : ['Run "spirula mend".'],
      pulls: false,
    });
  },
);

const down = { health: 'HEALTH_WARN', checks: ['OSD_DOWN', 'PG_DEGRADED'], down: [3], out: [] };
const deadDisk = {
  state: 'Down',
  isPresent: false,
  node: said('Stalled', 'OsdDown', 'osd.3 is down: it exited.', 'If its disk is faulty, replace it.'),
  status: {
    ...said('Stalled', 'OsdDown', 'n1: osd.3 is down: it exited.', 'If its disk is faulty, replace it.'),
    ceph: down,
    troubles: [
      trouble('Down', 'Ask why.'),
      trouble('CrashLooping', 'See the log.'),
      trouble('DiskMissing', 'Run "spirula replace n1:S1".'),
    ],
  },
};
const drained = {
  observedGeneration: 1,
  open: false,
  message: '',
  drains: [{ node: 'n1', allowed: true, message: 'n1 is cordoned.' }],
};
const inactive = {
  code: 'PG_AVAILABILITY',
  severity: 'HEALTH_WARN',
  message: 'Reduced data availability: 1 pg inactive',
  details: [],
  osds: [3],
};
const nats = serviceKinds[1].schema.parse({ metadata: { ...metadata, name: 'spirula-nats' }, spec: {} });

test.each<[string, Change, string[]]>([
  ['a cluster at rest needs nothing', {}, []],
  ['one dead disk is one item', deadDisk, ['Run "spirula replace n1:S1".']],
  [
    'and is its proposal, once it has one',
    {
      ...deadDisk,
      operations: [operationIn('Replace', 'Pending', { observedGeneration: 1, osds: undefined }, { proposed: true })],
    },
    [expect.stringMatching(/^To approve it, run "spirula approve /)],
  ],
  [
    'a replacement whose old disk has gone asks for a blank one',
    {
      state: 'Destroyed',
      isPresent: false,
      operations: [operationIn('Replace', 'ReadyForSwap', { observedGeneration: 1 })],
    },
    [expect.stringMatching(/^Put a blank disk into n1\./)],
  ],
  ['a permitted drain needs nothing', { state: 'Down', status: { ceph: down, budget: drained } }, []],
  ['nor does an update', { state: 'Down', status: { ceph: down, update: { restarting: [3] } } }, []],
  [
    "but another OSD that goes down meanwhile does, even one of Rook's",
    { state: 'Down', status: { ceph: { ...down, checks: ['OSD_DOWN'], down: [3, 7] }, budget: drained } },
    [expect.stringContaining('ceph health detail')],
  ],
  [
    'an unrelated operation does not hide PGs that stay degraded',
    {
      status: { ceph: { ...down, checks: ['PG_DEGRADED'], down: [7], out: [3, 7] } },
      operations: [operationIn('Remove', 'Draining', { observedGeneration: 1 })],
    },
    [expect.stringContaining('spirula why osd.7')],
  ],
  [
    'nor does one that has not begun hide a dead disk',
    { ...deadDisk, operations: [operationIn('Restart', 'Pending', { observedGeneration: 1 })] },
    ['Run "spirula replace n1:S1".'],
  ],
  [
    'and so does data that cannot be read',
    {
      status: { ceph: { ...down, checks: ['PG_AVAILABILITY'] }, budget: drained },
      report: { at: '', osds: [], checks: [inactive] },
    },
    ['Run "spirula why osd.3".'],
  ],
  [
    'an operation that has failed is listed, but not for ever',
    {
      operations: [0, 2].map((days) =>
        operation({
          phase: 'Failed',
          steps: [{ phase: 'Failed', message: '', at: new Date(now.getTime() - days * 86_400_000).toISOString() }],
        }),
      ),
    },
    [expect.stringMatching(/^Ask for it again/)],
  ],
  ['a pause is not forgotten', { suspend: true }, ['Run "spirula resume".']],
  [
    'nor that of one operation',
    { operations: [operationIn('Remove', 'Draining', { observedGeneration: 1 }, { paused: true })] },
    [expect.stringMatching(/^Run "spirula resume \S+"\.$/)],
  ],
  [
    'the loss of Ceph',
    { status: { ceph: { health: 'Unknown', error: 'It timed out.' } } },
    [expect.stringMatching(/^Check the monitors/)],
  ],
  ['the loss of NATS', { services: [nats] }, ['Run "kubectl describe pods -n spirula-system".']],
  [
    'the loss of a NATS that cannot be seen',
    { now: Date.now() + 1e12, operations: [operation({})] },
    ['Check that it, the watcher and NATS are running.'],
  ],
])('%s', (_, change, steps) => {
  expect(nextSteps(change)).toEqual({ steps, pulls: false });
});

test("Ceph's sentence comes with the disk behind it, and the page is not green", () => {
  const model = modelOf({
    status: { ceph: { ...down, checks: ['PG_AVAILABILITY'] } },
    report: { at: '', osds: [], checks: [inactive] },
  });
  const page = pageOf(model, new URLSearchParams()).text;
  for (const text of [statusScreen(model, []).lines().join('\n'), page])
    expect(text).toMatch(/Reduced data availability: 1 pg inactive.*osd\.3 on the disk S1 of n1/);
  expect(/<h1>.*?<\/h1>/.exec(page)?.[0]).not.toContain('Ready');
});

test('without Kubernetes, where status can only fail, the page says so and names no disk for pulling', () => {
  const operations = [operationIn('Replace', 'ReadyForSwap', { observedGeneration: 1 })];
  const page = pageOf(
    modelOf({ state: 'Destroyed', operations, problems: ['Kubernetes does not answer'] }),
    new URLSearchParams(),
  ).text;
  expect(page).toContain('Kubernetes does not answer');
  expect(page).not.toContain('Pull the disk');
});
