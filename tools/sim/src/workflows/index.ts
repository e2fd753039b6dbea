import { deploymentName } from '@spirula/api';
import { osdsOf } from '../models/cluster.ts';
import { newDisk } from '../models/disks.ts';
import { isReady, pathTo, type Pod, type Stored } from '../models/objects.ts';
import { namespace, type Operation, sleep, type Stage } from '../stage.ts';
import { maintenance, untilFilled } from './maintenance.ts';
import { movement } from './movement.ts';
import { insist, isOffered, remove, replace, type Request, untilBack, type Workflow } from './person.ts';
import { deviceSet, image } from './sites.ts';

async function upgrade(stage: Stage, version: string): Promise<void> {
  await stage.editCluster({ image: `ceph:v${version}` });
  await stage.until(`Ceph ${version}`, () =>
    osdsOf(stage.world.ceph.state).every(({ boot, up }) => up && boot?.version === version),
  );
}

function setRookNodes(stage: Stage, nodes: object[]): void {
  const { kube } = stage.world;
  stage.change('cephclusters', 'rook', { spec: { cephVersion: { image }, storage: { nodes } } });
  const status = { observedGeneration: kube.find('cephclusters', namespace, 'rook')?.metadata.generation };
  kube.handle('PATCH', `${pathTo('cephclusters', namespace, 'rook')}/status`, { status });
}

const statusOf = (stage: Stage, plural: string, name: string): { phase?: string } | undefined =>
  stage.world.kube.find<Stored<unknown, { phase?: string } | undefined>>(plural, namespace, name)?.status;

export type { Workflow };

export const workflows: Record<string, Workflow> = {
  replace: { site: 'four', run: (stage) => replace(stage, 'n1') },
  'replace degraded': { site: 'three', run: (stage) => replace(stage, 'n1', { acceptDegraded: true }) },
  'replace beside others': { site: 'shared', run: (stage) => replace(stage, 'n1') },
  'replace with bad disks': {
    site: 'four',
    run: (stage) => replace(stage, 'n2', {}, [{ foreign: true }, { faulty: true }, {}]),
  },
  'replace a dead disk': {
    site: 'four',
    async run(stage) {
      const { machine, disk } = stage.diskOf(stage.osdOn('n2').uuid);
      stage.setOffline(machine, disk, true);
      await replace(stage, 'n2');
    },
  },
  'swap first, and approve': {
    site: 'four',
    async run(stage) {
      const { kube, ceph } = stage.world;
      const { id, uuid } = stage.osdOn('n2');
      const { machine, disk } = stage.diskOf(uuid);
      await stage.editCluster({ policy: { autoReplace: 'Propose' } });
      stage.setOffline(machine, disk, true);
      stage.swap(machine, disk);
      const proposal = (): Operation | undefined =>
        kube.all<Operation>('osdoperations').find(({ status }) => status?.waiting?.reason === 'AwaitingApproval');
      // Nothing is proposed while another OSD has failed too, and the person then asks for the replacement.
      const deadline = Date.now() + 60_000;
      await stage.until('a proposal', () => proposal() ?? Date.now() > deadline);
      const name = proposal()?.metadata.name;
      if (name !== undefined) {
        stage.change('osdoperations', name, { spec: { approved: true } });
        await stage.until(name, () => stage.hasEnded(name) || !ceph.withUuid(uuid));
      }
      await insist(
        stage,
        'replace',
        { action: 'Replace', target: { osds: [id], uuids: [uuid] } },
        () => !ceph.withUuid(uuid),
      );
      await untilBack(stage, id);
    },
  },
  'replace, and remove when no disk comes': {
    site: 'four',
    async run(stage) {
      const { ceph } = stage.world;
      const { id, uuid } = stage.osdOn('n2');
      const target = { osds: [id], uuids: [uuid] };
      await insist(stage, 'replace', { action: 'Replace', target }, () => !ceph.withUuid(uuid));
      await stage.until(`osd.${id} to be ready for its swap`, () => isOffered(stage, id));
      await insist(stage, 'remove', { action: 'Remove', target }, () => !ceph.state.osds[id]);
    },
  },
  'rebuild two disks to encrypt them': {
    site: 'four',
    async run(stage) {
      const encrypted = ['n1', 'n2', 'n3'].map((name) => ({ name, config: { encryptedDevice: 'true' } }));
      await stage.editCluster({ storage: { nodes: [...encrypted, { name: 'n4' }] } });
      const rebuild = async (host: string): Promise<void> => {
        const { id, uuid } = stage.osdOn(host);
        const request: Request = { action: 'Rebuild', target: { osds: [id], uuids: [uuid] } };
        await insist(stage, `rebuild-${id}`, request, () => !stage.world.ceph.withUuid(uuid));
        await untilBack(stage, id);
      };
      await Promise.all([rebuild('n2'), rebuild('n3')]);
    },
  },
  'replace a claim': {
    site: 'claims',
    async run(stage) {
      const { id, uuid } = stage.osdOn('main-set-data-0');
      await insist(
        stage,
        'replace',
        { action: 'Replace', target: { osds: [id], uuids: [uuid] } },
        () => !stage.world.ceph.withUuid(uuid),
      );
      await untilBack(stage, id);
    },
  },
  remove: { site: 'four', run: (stage) => remove(stage, 'n2') },
  'remove slowly, keeping the data': {
    site: 'four',
    async run(stage) {
      await remove(stage, 'n1', { pace: 3, keepData: true });
      if (!stage.world.kube.all('secrets').some(({ metadata }) => metadata.name.startsWith('spirula-luks')))
        throw new Error('The key of the kept disk was not saved before the destroy');
    },
  },
  'remove a claim': {
    site: 'claims',
    async run(stage) {
      await stage.editCluster({ storage: { storageClassDeviceSets: [deviceSet(0)] } });
      await remove(stage, 'main-set-data-0');
    },
  },
  'remove, then add under the same id': {
    site: 'four',
    async run(stage) {
      const { ceph, hardware } = stage.world;
      const { id } = stage.osdOn('n2');
      await remove(stage, 'n2');
      await stage.until('the purge', () => !ceph.state.osds[id]);
      hardware.machine('n3').disks.push(newDisk('extra', 'sdb'));
      hardware.changed(hardware.machine('n3'));
      await stage.until('the new OSD', () => ceph.state.osds[id]?.up);
      await untilFilled(stage);
    },
  },
  provision: {
    site: 'three',
    async run(stage) {
      await stage.world.hardware.addMachine('n4', [
        newDisk('a', 'sda'),
        newDisk('b', 'sdb', { foreign: true }),
        newDisk('c', 'sdc'),
      ]);
      await stage.until('the new OSDs', () => osdsOf(stage.world.ceph.state).filter(({ up }) => up).length === 5);
      await untilFilled(stage);
    },
  },
  ...maintenance,
  ...movement,
  upgrade: { site: 'three', run: (stage) => upgrade(stage, '20.2.5') },
  'two drains': {
    site: 'three',
    async run(stage) {
      await Promise.all([stage.drain('n1'), stage.drain('n2')]);
    },
  },
  'upgrade, drain and replace at once': {
    site: 'four',
    async run(stage) {
      await Promise.all([upgrade(stage, '20.2.5'), stage.drain('n3'), replace(stage, 'n2', { acceptDegraded: true })]);
    },
  },
  'replace degraded beside a drain': {
    site: 'three',
    async run(stage) {
      const drainOnceStopping = async (): Promise<void> => {
        // The pod goes a few milliseconds after its Deployment is scaled down, and the drain must come in between.
        await new Promise<void>((resolve) => {
          stage.world.kube.watch('deployments', (deployment) => {
            if ((deployment as Stored<{ replicas: number }>).spec.replicas === 0)
              stage.world.clock.after(0, undefined, resolve);
          });
        });
        await stage.drain('n2');
      };
      await Promise.all([replace(stage, 'n1', { acceptDegraded: true }), drainOnceStopping()]);
    },
  },
  'release and adopt': {
    site: 'three',
    async run(stage) {
      const { kube } = stage.world;
      const { id } = stage.osdOn('n1');
      const has = (name: string): boolean => kube.find('deployments', namespace, name) !== undefined;
      const [own, rooks] = [deploymentName('main', id), `rook-ceph-osd-${id}`];
      setRookNodes(stage, []);
      await insist(stage, 'release', { action: 'Release', target: { node: 'n1' } }, () => has(rooks) && !has(own));
      setRookNodes(stage, [{ name: 'n1' }]);
      await stage.until('the release', () => stage.isIdle);
      setRookNodes(stage, []);
      await insist(stage, 'adopt', { action: 'Adopt', target: { node: 'n1' } }, () => !has(rooks));
    },
  },
  evacuate: {
    site: 'three',
    async run(stage) {
      const machine = stage.world.hardware.machine('n3');
      stage.setPower(machine, false);
      await sleep(4500);
      stage.create('nodeevacuations', 'n3', { spec: { cluster: 'main', node: 'n3' } });
      await stage.until('the fence', () =>
        ['Fenced', 'Refused', 'Restored'].includes(statusOf(stage, 'nodeevacuations', 'n3')?.phase ?? ''),
      );
      stage.setPower(machine, false);
      stage.setPower(machine, true);
      stage.change('nodeevacuations', 'n3', 'delete');
      await stage.until('the fence to be lifted', () => !stage.world.kube.find('nodeevacuations', namespace, 'n3'));
    },
  },
  'move a workload': {
    site: 'three',
    async run(stage) {
      const labels = { app: 'web' };
      const template = { metadata: { labels }, spec: { containers: [{ name: 'web', image: 'web' }] } };
      const runsOn = (test: (node?: string) => boolean): boolean =>
        stage.world.kube
          .all<Pod>('pods')
          .some((pod) => pod.metadata.labels?.app === 'web' && isReady(pod) && test(pod.spec.nodeName));
      stage.create('deployments', 'web', {
        kind: 'Deployment',
        spec: { replicas: 1, selector: { matchLabels: labels }, template },
      });
      await stage.until('the workload', () => runsOn(() => true));
      stage.create('workloadplacements', 'web', {
        spec: { rules: [{ workloads: [{ names: ['web'] }], to: { labels: { pool: 'large' } } }] },
      });
      await stage.until(
        'the move',
        () => statusOf(stage, 'workloadplacements', 'web')?.phase === 'Placed' && runsOn((node) => node !== 'n1'),
      );
      stage.change('workloadplacements', 'web', 'delete');
      await stage.until('the undo', () => !stage.world.kube.find('workloadplacements', namespace, 'web'));
      if (JSON.stringify(stage.world.kube.find('deployments', namespace, 'web')?.spec).includes('large'))
        throw new Error('The workload kept its placement');
    },
  },
};
