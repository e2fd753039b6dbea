import { type Drift, needsRebuild, type NodeOsd, osdNames, type ReconcileStatus } from '@spirula/api';
import { describeDrift, driftOn } from '@spirula/disks';
import type { NodeFacts, NodeQuestion } from './facts.ts';

/** Returns the node's OSDs, each with how it differs from the spec, or else the question that must be answered first. */
export function withDrift({ scope, host, node, classes }: NodeFacts, osds: NodeOsd[]): NodeOsd[] | NodeQuestion {
  if (!host || scope.settings.errors.length > 0) return osds;
  // A record has the class that its OSD was made with. An admin may have set another since, which only Ceph knows.
  const current = osds.map((osd) => ({ ...osd, deviceClass: classes?.get(osd.id) ?? osd.deviceClass }));
  const found = driftOn(scope.settings, host, node.status, current);
  const inDoubt = osds.filter(({ id }) => found.get(id)?.some(({ setting }) => setting === 'deviceClass'));
  if (inDoubt.length > 0 && !classes) return { kind: 'ask', for: 'classes', ids: inDoubt.map(({ id }) => id) };
  return osds.map((osd) => {
    const drift = found.get(osd.id);
    if (!drift) return osd;
    return {
      ...osd,
      drift,
      message: osd.message ?? `It differs from the spec: ${describeDrift(drift)}. ${fixFor(drift)}`,
    };
  });
}

function fixFor(drift: Drift[]): string {
  const hasTooMany = drift.some(
    ({ setting, has, wants }) => setting === 'osdsPerDevice' && Number(has) > Number(wants),
  );
  if (hasTooMany) return 'Run "spirula remove" for its disk, and then "spirula disks reuse".';
  return `"spirula rebuild --drifted" ${needsRebuild({ drift }) ? 'makes it again' : 'mends that, and keeps its data'}.`;
}

/** Adds the drift of a node's OSDs to its Ready status. They serve as they are, and so the node stays Ready. */
export function mentionDrift(ready: ReconcileStatus, osds: NodeOsd[]): ReconcileStatus {
  const drifted = osds.filter(({ drift }) => drift);
  if (drifted.length === 0) return ready;
  const alike = Map.groupBy(drifted, ({ drift = [] }) => describeDrift(drift));
  const said = [...alike].map(([how, some]) => `For ${osdNames(some.map(({ id }) => id))}, ${how}.`);
  return { ...ready, reason: 'Drifted', message: [ready.message, ...said].join(' ') };
}
