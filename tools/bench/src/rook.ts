import { apps, labels, ownLabels, rookApps, rookDeploymentName } from '@spirula/api';
import { allPgs } from '@spirula/ceph/fixtures';
import {
  applyMain,
  ceph,
  cephCli,
  changeMain,
  fillPool,
  kube,
  kubectl,
  must,
  namespace,
  newSerial,
  patchRook,
  removePools,
  requestReplace,
  rookTimeoutMs,
  shell,
  untilClean,
  untilPhase,
} from '@spirula/e2e';
import { BareDeployment, Job } from '@spirula/kube';
import {
  apply,
  describeLab,
  diskLink,
  objectsIn,
  plugDisk,
  programImages,
  pullDisk,
  rookOperator,
  step,
  until,
  untilReconciled,
} from '@spirula/lab';

// Spirula and Rook do the same three things on the same six disks, one after the other, with both running as pods.

const nodes = ['n1', 'n2', 'n3'];
const osds = 6;
const storage = { nodes: nodes.map((name) => ({ name, deviceFilter: '^sd' })) };
/** A change that needs every OSD to restart, and nothing else. */
const change = { resources: { osd: { requests: { cpu: '10m' } } } };

interface Operator {
  name: 'spirula' | 'rook';
  osdApp: string;
  prepareApp: string;
  setSpec(spec: object): Promise<unknown>;
  /** Replaces a healthy OSD, and calls `swap` as soon as its disk may be changed. */
  replace(id: number, swap: () => Promise<void>): Promise<void>;
  /** Waits until it has nothing left to do, so that the next measurement begins at rest. */
  rest(): Promise<unknown>;
}

const spirula: Operator = {
  name: 'spirula',
  osdApp: apps.osd,
  prepareApp: apps.prepare,
  setSpec: changeMain,
  async replace(id, swap) {
    await untilPhase(await requestReplace(id), 'ReadyForSwap');
    await swap();
  },
  rest: () => kubectl('wait', '--for=condition=Ready', 'osdcluster/main', '--timeout=10m'),
};

const rook: Operator = {
  name: 'rook',
  osdApp: rookApps.osd,
  prepareApp: rookApps.prepare,
  setSpec: patchRook,
  // These are the steps of "Remove an OSD" and "Replace an OSD" in Rook's manual, with its own purge Job.
  async replace(id, swap) {
    const scale = (name: string, replicas: number): Promise<string> =>
      kubectl('scale', 'deployment', name, `--replicas=${replicas}`);
    await scale(rookOperator, 0);
    await scale(rookDeploymentName(id), 0);
    await until(`osd.${id} to be down`, async () => !(await ceph.osdMap()).osds.some((osd) => osd.id === id && osd.up));
    await apply(
      ...(await objectsIn('rook', 'osd-purge', (text) =>
        text.replace(/(?<=image: ).*/, programImages.rook).replaceAll('<OSD-IDs>', String(id)),
      )),
    );
    await kubectl('wait', '--for=condition=Complete', 'job/rook-ceph-purge-osd', '--timeout=30m');
    await swap();
    await scale(rookOperator, 1);
  },
  rest: () => untilReconciled(),
};

const patiently = { timeoutMs: rookTimeoutMs, everyMs: 500 };

/** The seconds from `start` until `touched` first holds, and until `done` does and every PG is clean. */
async function timed(
  start: () => Promise<unknown>,
  touched: () => Promise<boolean>,
  done: () => Promise<boolean>,
): Promise<{ seconds: number; before: number }> {
  const began = performance.now();
  const since = (): number => Math.round((performance.now() - began) / 100) / 10;
  const [before] = await Promise.all([until('an OSD to be touched', touched, patiently).then(since), start()]);
  await until('the end', done, patiently);
  await untilClean();
  return { seconds: since(), before };
}

async function measureOne(operator: Operator): Promise<Record<string, number>> {
  const { name, osdApp, prepareApp } = operator;
  const upOsds = async (): Promise<Awaited<ReturnType<typeof ceph.osdMap>>['osds']> =>
    (await ceph.osdMap()).osds.filter((osd) => osd.up && osd.in);
  const generations = async (): Promise<string> =>
    (await kube.list(BareDeployment, namespace, { [labels.app]: osdApp }))
      .map(({ metadata }) => metadata.generation)
      .join();

  const provision = await step(`${name}: provision ${osds} OSDs`, () =>
    timed(
      () => operator.setSpec({ storage }),
      async () => (await kube.list(Job, namespace, { [labels.app]: prepareApp })).length > 0,
      async () => (await upOsds()).length === osds,
    ),
  );
  const client = await fillPool(50);
  await operator.rest();

  const [first, { epoch }] = [await generations(), await ceph.osdMap()];
  const update = await step(`${name}: update them`, () =>
    timed(
      () => operator.setSpec(change),
      async () => (await generations()) !== first,
      async () => (await upOsds()).filter(({ upFrom }) => upFrom > epoch).length === osds,
    ),
  );
  await operator.rest();

  const id = must((await ceph.crush()).osdsOn('n1')[0], 'OSD on n1');
  const old = new Set((await upOsds()).map(({ uuid }) => uuid));
  const serial = await serialUnder(id);
  const swap = async (): Promise<void> => {
    await pullDisk(serial);
    await plugDisk('n1', newSerial());
  };
  const replace = await step(`${name}: replace osd.${id}`, () =>
    timed(
      () => operator.replace(id, swap),
      async () => (await upOsds()).length < osds,
      async () => (await upOsds()).some(({ uuid }) => !old.has(uuid)),
    ),
  );
  const { acknowledged, intact } = await client.verify();
  if (intact !== acknowledged) throw new Error(`${acknowledged - intact} objects were lost under ${name}`);
  return Object.fromEntries(
    Object.entries({ Provision: provision, Update: update, Replace: replace }).flatMap(
      ([what, { seconds, before }]) => [
        [`${name}${what}Seconds`, seconds],
        [`${name}${what}BeforeOsdSeconds`, before],
      ],
    ),
  );
}

async function serialUnder(id: number): Promise<string> {
  const { devices } = JSON.parse(await cephCli('osd', 'metadata', String(id))) as { devices: string };
  for (const { node, serial } of (await describeLab()).disks)
    if (node === 'n1' && (await shell(node, 'realpath "$1"', diskLink(serial))).trim() === `/dev/${devices}`)
      return serial;
  throw new Error(`No disk of n1 holds osd.${id}`);
}

/** Takes Spirula's OSDs out of Kubernetes and Ceph, and leaves the same disks blank. */
async function clearAway(): Promise<void> {
  await kubectl('delete', 'osdcluster', 'main');
  const selector = Object.entries(ownLabels('main'))
    .map((pair) => pair.join('='))
    .join();
  await kubectl('delete', 'deployments,jobs,pods', '--selector', selector);
  await removePools(...(await cephCli('osd', 'pool', 'ls')).split('\n'));
  for (const { id } of (await ceph.osdMap()).osds) {
    await ceph.mark(id, 'down');
    await until(`osd.${id} to be purged`, () => cephCli('osd', 'purge', String(id), '--force'));
  }
  // BlueStore keeps a copy of its label at 1 GiB.
  const wipe =
    'for at in 0 1024; do dd if=/dev/zero of="$1" bs=1M count=4 seek=$at conv=fsync; done; udevadm trigger --settle "$1"';
  for (const { node, serial } of (await describeLab()).disks) await shell(node, wipe, diskLink(serial));
}

export async function measure(): Promise<Record<string, number>> {
  // The manager's own pool would outlive the first set of OSDs. The manager reads this setting only when it starts.
  await cephCli('config', 'set', 'global', 'mgr_pool', 'false');
  await kubectl('delete', 'pods', '--selector=app=rook-ceph-mgr');
  await kubectl('rollout', 'status', 'deployment/rook-ceph-mgr-a', '--timeout=5m');
  await until(
    'the manager',
    async () => (await cephCli('mgr', 'stat')).includes('"available": true') && allPgs(ceph),
    patiently,
  );
  for (const node of [...nodes, ...nodes]) await plugDisk(node, newSerial());
  await applyMain({});
  await spirula.rest();
  const own = await measureOne(spirula);
  await step("Remove Spirula's OSDs", clearAway);
  const figures = { ...own, ...(await measureOne(rook)) };
  const ratio = (what: string): number =>
    Math.round(((figures[`spirula${what}Seconds`] ?? NaN) / (figures[`rook${what}Seconds`] ?? NaN)) * 100) / 100;
  return {
    provisionRatio: ratio('Provision'),
    updateRatio: ratio('Update'),
    replaceRatio: ratio('Replace'),
    ...figures,
  };
}
