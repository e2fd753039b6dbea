import { isDeepStrictEqual } from 'node:util';
import {
  type CephReport,
  OsdCluster,
  ownLabels,
  percentUsed,
  reportData,
  type ReportedOsd,
  reportIn,
  reportName,
} from '@spirula/api';
import type { Ceph } from '@spirula/ceph';
import { ConfigMap, type Kube, ownerReference } from '@spirula/kube';

// Smaller changes than these are not written, so that a cluster at rest causes no writes.
const stepPercent = 1;
const stepLatencyMs = 50;
/** The balancer of a large cluster is always moving a PG or two of some OSD. */
const stepShareOfPgs = 0.05;

async function observeReport(ceph: Ceph): Promise<CephReport> {
  const map = await ceph.osdMap('recent');
  const [{ hasManager }, checks, crush, versions] = await Promise.all([
    ceph.status(),
    ceph.healthChecks(),
    ceph.crush(map),
    ceph.osdVersions(),
  ]);
  // Only a manager has figures. The monitors' part must be current without one too.
  const [figures, latencies, devices = []] = hasManager
    ? await Promise.all([ceph.osdFigures(), ceph.latencies(), ceph.devices()])
    : [];
  // Asking for each OSD's version is costly, and needed only while they differ.
  const boots = new Map(
    (versions.length > 1 ? await ceph.boots('recent') : []).map(({ id, version }) => [id, version?.join('.')]),
  );
  const devicesOf = Map.groupBy(
    devices.flatMap((device) => device.osds.map((id) => ({ ...device, id }))),
    ({ id }) => id,
  );
  const osds = map.osds.map((osd): ReportedOsd => {
    const { id, up } = osd;
    // An OSD with a metadata device has several devices. The one that is nearest to its end counts.
    const own = devicesOf.get(id) ?? [];
    const [wear, failsBy] = [
      Math.max(...own.map((one) => one.wear ?? -1)),
      Math.min(...own.map((one) => one.failsBy ?? Infinity)),
    ];
    return {
      id,
      state: osd.destroyed ? 'destroyed' : up ? 'up' : 'down',
      in: osd.in,
      location: crush.locationOf(id),
      class: crush.classOf(id),
      weight: crush.weightOf(id) ?? 0,
      reweight: osd.in ? (osd.reweight ?? 1) : 0,
      ...figures?.get(id),
      version: boots.get(id) ?? (up ? versions[0] : undefined),
      latencyMs: up ? latencies?.get(id) : undefined,
      device: own.map(({ name }) => name).join(', ') || undefined,
      wearPercent: wear >= 0 ? Math.round(100 * wear) : undefined,
      failsBy: Number.isFinite(failsBy) ? new Date(failsBy).toISOString() : undefined,
    };
  });
  return { at: new Date().toISOString(), osds, checks };
}

/** Whether a person who reads the stored report would be misled about the present one. */
export function isOutdated(stored: CephReport | undefined, now: CephReport): boolean {
  if (stored?.osds.length !== now.osds.length || !isDeepStrictEqual(stored.checks, now.checks)) return true;
  const lasting = ({ usedBytes: _, latencyMs: __, pgs: ___, ...rest }: ReportedOsd): string =>
    JSON.stringify(rest, Object.keys(rest).toSorted());
  return now.osds.some((osd, index) => {
    const old = stored.osds[index] ?? osd;
    const [faster = 0, slower = 0] = [old.latencyMs ?? 0, osd.latencyMs ?? 0].toSorted((a, b) => a - b);
    return (
      lasting(old) !== lasting(osd) ||
      Math.abs((percentUsed(old) ?? 0) - (percentUsed(osd) ?? 0)) >= stepPercent ||
      Math.abs((old.pgs ?? 0) - (osd.pgs ?? 0)) > stepShareOfPgs * (old.pgs ?? 0) ||
      slower - faster >= Math.max(stepLatencyMs, faster)
    );
  });
}

export async function recordReport(kube: Kube, ceph: Ceph, cluster: OsdCluster): Promise<void> {
  const { name, namespace } = cluster.metadata;
  const [stored, report] = await Promise.all([kube.get(ConfigMap, namespace, reportName(name)), observeReport(ceph)]);
  if (!isOutdated(reportIn(stored?.data), report)) return;
  const metadata = {
    name: reportName(name),
    namespace,
    labels: ownLabels(name),
    ownerReferences: [ownerReference(OsdCluster, cluster)],
  };
  const manifest = { metadata, data: reportData(report) };
  await (stored ? kube.patch(ConfigMap, stored, { data: manifest.data }) : kube.create(ConfigMap, manifest));
}
