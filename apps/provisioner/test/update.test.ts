import { annotations, type OsdCluster, reconciling } from '@spirula/api';
import { metadata, now, record } from '@spirula/api/fixtures';
import { pgDump } from '@spirula/ceph/fixtures';
import type { Host } from '@spirula/disks';
import type { DisruptionReservation } from '@spirula/disruptions';
import { Deployment } from '@spirula/kube';
import { osdDeployment, settingsHashesFor } from '@spirula/osd-workloads';
import { cephOsd, deploymentFor, mapOf, scopeFor } from '@spirula/osd-workloads/fixtures';
import { describe, expect, test } from 'vitest';
import { type Candidate, candidatesOf } from '../src/update/candidates.ts';
import { decideUpdate, type UpdateFacts } from '../src/update/decide.ts';
import { decideWave, provenImage, type WaveFacts } from '../src/update/next-wave.ts';

type Spec = Partial<OsdCluster['spec']>;

describe('what restarts an OSD', () => {
  const host: Host = { name: 'n1', labels: {}, ready: true, cordoned: false, taints: [] };
  const chosen: Spec = {
    resources: { osd: { requests: { cpu: '0.5', memory: '4096Mi' } } },
    placement: { all: { tolerations: [{ key: 'storage', operator: 'Exists' }] } },
  };
  const seen = (
    deployed: Spec,
    wanted: Spec,
    edit = (text: string): string => text,
    node = host,
  ): Candidate | undefined => {
    const manifest = osdDeployment(scopeFor(deployed), record(), { replicas: 1, override: 'o' });
    const stored = { ...manifest, metadata: { ...metadata('d'), ...manifest.metadata }, status: {} };
    const deployments = [Deployment.schema.parse(JSON.parse(edit(JSON.stringify(stored))))];
    const scope = { ...scopeFor(wanted), agentImage: 'spirula:next', wantedImage: wanted.image ?? 'ceph' };
    return candidatesOf(scope, { deployments, pods: [], hosts: [node], rooks: new Set(), map: mapOf(cephOsd()) })[0];
  };

  test.each<[Spec, string[]]>([
    [{}, []],
    [{ image: 'ceph:2' }, ['image']],
    [{ resources: { osd: { requests: { cpu: '1' } } } }, ['resources']],
    [{ resources: { osd: { requests: { memory: '4Gi', cpu: '500m' } }, 'osd-nvme': { requests: { cpu: '9' } } } }, []],
    [{ placement: {} }, ['placement']],
    [{ labels: { osd: { team: 'a' }, prepareosd: { team: 'b' } } }, ['metadata']],
    [{ labels: { prepareosd: { team: 'b' } } }, []],
    [{ priorityClassName: 'high' }, ['scheduling']],
    [{ network: { provider: 'host' } }, ['network']],
  ])('with a new agent and %j: %j', (change, settingsHashes) => {
    expect(seen(chosen, { ...chosen, ...change })?.changes).toEqual(settingsHashes);
  });

  test('a pod whose Deployment has lost its settings hashes is made anew', () => {
    expect(seen(chosen, chosen, (text) => text.replaceAll(annotations.settings, 'gone'))?.changes).toEqual([
      'settings',
    ]);
  });

  test('settings hashes are stored, so a release that computed others would restart every OSD', () => {
    expect(settingsHashesFor(scopeFor({ ...chosen, labels: { all: { team: 'a' } } }), record())).toMatchInlineSnapshot(`
      {
        "healthCheck": "54900316",
        "image": "ceph",
        "logCollector": "74234e98",
        "metadata": "23674af6",
        "network": "01116b8a",
        "placement": "e2cc8fb9",
        "resources": "d51fd148",
        "scheduling": "32558b47",
        "tuning": "74234e98",
      }
    `);
  });

  test('one whose node has left the spec takes only the image', () => {
    expect(seen(chosen, { storage: {}, image: 'ceph:2' })).toMatchObject({ changes: ['image'], onlyImage: true });
  });

  test('one that could not be scheduled again is left running', () => {
    const nodeSelectorTerms = [{ matchExpressions: [{ key: 'disks', operator: 'Exists' }] }];
    const placement = {
      osd: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } },
    };
    expect(seen({}, { placement })?.skipReason?.reason).toBe('Excluded');
    expect(seen({}, chosen, undefined, { ...host, cordoned: true })?.skipReason?.reason).toBe('NodeUnavailable');
  });
});

describe('the next step', () => {
  const candidate = (more: Partial<Candidate> = {}): Candidate => ({
    id: 3,
    record: record(),
    deployment: deploymentFor(record()),
    osd: cephOsd(),
    image: 'old',
    changes: ['image'],
    onlyImage: false,
    keyGeneration: 0,
    offLimits: false,
    pod: 'first',
    ...more,
  });
  const wave: DisruptionReservation[] = [
    { id: 3, uuid: 'old', upFrom: 5, owner: 'Update' as const, since: now.toISOString(), pod: 'first' },
  ];
  const { policy } = scopeFor().settings;
  const base: WaveFacts = {
    now: now.getTime(),
    policy,
    status: { outdated: 1 },
    wantedImage: 'new',
    provenImage: 'old',
    osds: [candidate()],
    wave: [],
  };
  const down = cephOsd({ up: false });
  const restarted = (more: Partial<Candidate>): Partial<WaveFacts> => ({
    wave,
    osds: [candidate({ changes: [], image: 'new', pod: 'second', ...more })],
  });
  const booted = { osd: cephOsd({ upFrom: 9 }) };
  const blocker = reconciling('WaitingForMonitors', '', '');
  const another = candidate({ id: 4, osd: down });

  test.each<[string, Partial<WaveFacts>, string]>([
    ['says that an update begins', { status: {} }, 'record'],
    ['forms a wave', {}, 'formWave'],
    ['waits for the image', { blocker }, 'WaitingForMonitors'],
    ['lets Rook go first', { rooksTurn: reconciling('WaitingForTurn', '', '') }, 'WaitingForTurn'],
    ['releases a reservation when Rook begins', { wave, rooksTurn: reconciling('WaitingForTurn', '', '') }, 'leave'],
    ['heeds the pause', { policy: { ...policy, pauseUpdates: true } }, 'UpdatePaused'],
    [
      'rests between waves',
      { policy: { ...policy, wavePauseSeconds: 5 }, status: { outdated: 1, waves: 1, lastWaveAt: now.toISOString() } },
      'BetweenWaves',
    ],
    ['tries a new image on an OSD that is up first', { osds: [candidate(), another] }, 'formWave'],
    [
      'gives a proven one to an OSD that is down at once',
      { osds: [candidate(), another], provenImage: 'new' },
      'restart',
    ],
    ['asks again before it stops a wave', { wave }, 'stop'],
    ['releases a reservation if the OSD has booted since', { wave, osds: [candidate(booted)] }, 'leave'],
    ['releases a reservation to an operation', { wave, osds: [candidate({ osd: down, offLimits: true })] }, 'leave'],
    ['releases a reservation under a pause', { wave, policy: { ...policy, pauseUpdates: true } }, 'leave'],
    ['does not take the old boot for the new', restarted({}), 'Updating'],
    ['does not take a running pod for an OSD that is up', restarted({ osd: down }), 'Updating'],
    ['waits for its PGs', { ...restarted(booted), pgs: pgDump({ acting: [3], state: 'peering' }) }, 'Updating'],
    [
      'does not trust a report from while it was down',
      { ...restarted(booted), pgs: pgDump({ state: 'active+undersized', reported_epoch: 8 }) },
      'Updating',
    ],
    ['stalls at a PG that is down', { ...restarted(booted), pgs: pgDump({ acting: [3], state: 'down' }) }, 'PgStuck'],
    ['counts the wave', { ...restarted(booted), pgs: pgDump({ acting: [3], state: 'active+recovering' }) }, 'record'],
    ['and then leaves', { ...restarted(booted), status: { lastWaveAt: now.toISOString() } }, 'leave'],
    ['ends a wave whose change was taken back in time', { ...restarted({ pod: 'first' }), pgs: pgDump({}) }, 'record'],
    ['halts at a pod that fails', restarted({ osd: down, podTrouble: 'it exited with 1' }), 'UpdateHalted'],
    ['halts at an OSD that is overdue', { ...restarted({ osd: down }), now: now.getTime() + 601_000 }, 'UpdateHalted'],
    ['heals a halted wave without asking', { wave, osds: [candidate({ osd: down })] }, 'restart'],
    ['is done', { osds: [candidate({ changes: [] })] }, 'UpToDate'],
  ])('%s', (_, change, expected) => {
    const step = decideWave({ ...base, ...change });
    expect(step.kind === 'settle' ? step.reconcileStatus.reason : step.kind).toBe(expected);
  });

  const rotation = { keyGeneration: { wanted: 2, allowed: 2 }, osds: [candidate({ changes: [], keyGeneration: 2 })] };
  test.each<[string, Partial<UpdateFacts>, string]>([
    ['asks which release the OSDs run', { newRelease: undefined }, 'ask'],
    ['has Ceph require a new release', { newRelease: { name: 'tentacle' } }, 'requireRelease'],
    ['but not while it is paused', { newRelease: { name: 'tentacle' }, paused: true }, 'UpToDate'],
    ["rotates the services' keys after those of the OSDs", rotation, 'rotateServiceKeys'],
    ['and only once', { ...rotation, status: { keyGeneration: 2 } }, 'UpToDate'],
    ['not while a prepare Job uses one', { ...rotation, prepareJob: { name: 'job' } }, 'WaitingForTurn'],
    ['nor again and again while an OSD is left out', { keyGeneration: rotation.keyGeneration }, 'KeysLeftOut'],
    ['nor before Rook', { ...rotation, keyGeneration: { wanted: 2, allowed: 1 } }, 'WaitingForMonitors'],
  ])('when every OSD is current, an update %s', (_, change, expected) => {
    const step = decideUpdate({
      ...base,
      osds: [candidate({ changes: [] })],
      checked: undefined,
      hasDeployments: true,
      paused: false,
      keyGeneration: { wanted: 0, allowed: 0 },
      newRelease: {},
      prepareJob: {},
      ...change,
    });
    expect(step.kind === 'settle' ? step.reconcileStatus.reason : step.kind).toBe(expected);
  });

  test('an image is proven only by an OSD that has booted on it', () => {
    expect(provenImage({ ...base, ...restarted({}) })).toBe('old');
    expect(provenImage({ ...base, ...restarted(booted) })).toBe('new');
    expect(provenImage({ ...base, ...restarted(booted), blocker })).toBe('old');
  });
});
