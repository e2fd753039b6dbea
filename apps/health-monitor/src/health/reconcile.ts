import { apps, OsdCluster, osdNames, OsdNode, OsdOperation, ownLabels, Trouble } from '@spirula/api';
import type { Key, Outcome } from '@spirula/bus';
import type { Ceph } from '@spirula/ceph';
import type { Connections } from '@spirula/ceph-access';
import { announce, type Context } from '@spirula/controller';
import { loadSettings } from '@spirula/controller/settings';
import { readDisruptions } from '@spirula/disruptions';
import { type Kube, Pod } from '@spirula/kube';
import { messageOf } from '@spirula/runtime';
import { deciders } from '../deciders.ts';
import { observeWorkloads, ownOsds } from '../workloads.ts';
import { recordReport } from './ceph-report.ts';
import { withHealth } from './conditions.ts';
import type { FlapTracker } from './flap-tracker.ts';
import { casualtiesOf, dueAt, nextStepFor, type Proposals } from './replacements.ts';
import { type HealthFacts, troublesOf } from './troubles.ts';

const mostListed = 50;
/** Health is also reconciled on a timer, because no hint announces a disk's life expectancy or the end of flapping. */
const everyMs = 30_000;

/** Reports the OSDs' troubles in the OsdCluster's status, and proposes to replace a disk that has failed. */
export async function reconcileHealth(
  context: Context,
  connections: Connections,
  flapTracker: FlapTracker,
  key: Key,
): Promise<Outcome> {
  const { kube, log } = context;
  const { namespace, name } = key;
  const cluster = await kube.get(OsdCluster, namespace, name);
  if (!cluster) return 'done';
  const { metadata, status } = cluster;
  const conditionsFor = (troubles?: Trouble[]): ReturnType<typeof withHealth> =>
    withHealth(status.conditions ?? [], troubles, metadata.generation, new Date());
  const facts = await connections
    .to(cluster)
    .then(({ ceph }) => observe(kube, ceph, flapTracker, cluster))
    .catch((error: unknown) => log.warn({ cluster: name, error: messageOf(error) }, 'could not judge health'));
  const report = (): Promise<void> =>
    connections
      .to(cluster)
      .then(({ ceph }) => recordReport(kube, ceph, cluster))
      .catch((error: unknown) => log.warn({ cluster: name, error: messageOf(error) }, 'could not record the OSDs'));
  if (!facts) {
    await kube.setStatus(OsdCluster, cluster, { conditions: conditionsFor() });
    if (status.ceph?.health !== 'Unknown') await report();
    return { againInMs: 5000 };
  }

  const { settings } = await loadSettings(kube, cluster);
  const { policy } = settings;
  const found = troublesOf(facts);
  const casualties = casualtiesOf(facts, cluster, found);
  const troubles = found.map((trouble) => {
    const casualty = casualties.find(({ osds }) => osds.some(({ osd }) => osd.id === trouble.osd));
    return Trouble.parse({
      ...trouble,
      next: `${casualty ? nextStepFor(casualty, policy, facts.now) : ''} ${trouble.next}`.trim(),
    });
  });
  const listed = troubles.slice(0, mostListed);
  await kube.setStatus(OsdCluster, cluster, {
    conditions: conditionsFor(troubles),
    troubles: listed.length > 0 ? listed : undefined,
  });
  // Down is not announced here, because `Monitor.poll` announces every OSD that goes down, whichever tool runs it.
  for (const { osd, kind, message, next, since } of listed.filter((trouble) => trouble.kind !== 'Down')) {
    if (facts.before.some((old) => old.osd === osd && old.kind === kind)) continue;
    const { record, node } = facts.osds.find((own) => own.osd.id === osd) ?? {};
    const about = { cluster: name, osd, uuid: record?.uuid, node, id: `${record?.uuid}/${kind}/${since}` };
    await announce(context, {
      on: [OsdCluster, cluster],
      subject: 'osd',
      reason: kind,
      warning: true,
      message: `${message} ${next}`,
      ...about,
    });
  }

  // Proposals are left alone while the spec has an error, because the policy may not be the one that was meant.
  if (settings.errors.length === 0) {
    const operations = await kube.list(OsdOperation, namespace, ownLabels(name));
    const proposed = operations.filter(({ spec }) => spec.proposed && spec.action === 'Replace');
    await propose(context, cluster, deciders.replacements(casualties, proposed, policy, facts.now));
  }
  await report();
  const waits = casualties.map((casualty) => dueAt(casualty, policy) - facts.now).filter((ms) => ms > 0);
  return { againInMs: Math.min(everyMs, ...waits) };
}

async function observe(
  kube: Kube,
  ceph: Ceph,
  flapTracker: FlapTracker,
  { metadata, status }: OsdCluster,
): Promise<HealthFacts> {
  const { namespace, name } = metadata;
  const [{ deployments, hosts }, pods, nodes, disruptions] = await Promise.all([
    observeWorkloads(kube, namespace, name),
    kube.list(Pod, namespace, ownLabels(name, apps.osd)),
    kube.list(OsdNode, namespace, ownLabels(name)),
    readDisruptions(kube, namespace, name),
  ]);
  if (!(await ceph.status()).hasManager) throw new Error('No Ceph manager is active');
  const [map, devices] = await Promise.all([ceph.osdMap('recent'), ceph.devices()]);
  const now = Date.now();
  const osds = ownOsds(deployments, pods, map);
  const flappers = await flapTracker.flappers(
    ceph,
    osds.map(({ osd }) => osd),
    now,
  );
  return {
    now,
    map,
    osds,
    hosts,
    nodes,
    reservations: [...disruptions.entries.values()],
    devices,
    flappers,
    before: status.troubles ?? [],
  };
}

async function propose(context: Context, cluster: OsdCluster, { make, approve, withdraw }: Proposals): Promise<void> {
  const { kube } = context;
  const { name: clusterName, namespace } = cluster.metadata;
  for (const operation of withdraw) await kube.remove(OsdOperation, operation, 'Background');
  for (const operation of approve) await kube.patch(OsdOperation, operation, { spec: { approved: true } });
  for (const { name, target, osds } of make) {
    await kube.ensure(OsdOperation, {
      metadata: { name, namespace, labels: ownLabels(clusterName) },
      spec: { cluster: clusterName, action: 'Replace', target, proposed: true },
    });
    const ids = osds.map(({ osd }) => osd.id);
    await announce(context, {
      on: [OsdCluster, cluster],
      subject: 'osd',
      reason: 'ReplacementProposed',
      warning: true,
      message: `The operation ${name} proposes to replace the disk of ${osdNames(ids)}.`,
      cluster: clusterName,
      operation: name,
      osd: ids[0],
      osds: ids,
      node: osds[0]?.node,
    });
  }
}
