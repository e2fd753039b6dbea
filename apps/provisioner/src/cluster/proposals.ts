import { digestOf, fitName, isFinal, isIrreversible, isRemoval, type OsdNode, type OsdOperation } from '@spirula/api';
import { droppedNodes, type Host, isInSpec } from '@spirula/disks';
import type { Scope } from '@spirula/osd-workloads';

export interface Proposals {
  make: { name: string; node: string; uuids: string[] }[];
  withdraw: OsdOperation[];
}

/**
 * Decides which removals to propose and which to withdraw. A proposal is named after its OSDs, so a cancelled or
 * refused proposal is not made again while its OsdOperation exists.
 */
export function decideProposals(
  { name: cluster, settings }: Pick<Scope, 'name' | 'settings'>,
  hosts: Host[],
  nodes: OsdNode[],
  operations: OsdOperation[],
): Proposals {
  const proposed = operations.filter(({ spec }) => spec.cluster === cluster && spec.proposed && isRemoval(spec));
  const wanted = (settings.policy.autoRemove === 'Off' ? [] : droppedNodes(settings, hosts, nodes)).map(
    ({ spec: { node }, status: { osds = [] } }) => {
      const uuids = osds.map(({ uuid }) => uuid).toSorted();
      const name = `remove-${fitName(node, 200)}-${digestOf(uuids.join()).slice(0, 8)}`;
      return { name, node, uuids, held: osds.some(({ heldBy }) => heldBy !== undefined) };
    },
  );

  const isOutdated = ({ metadata, spec, status }: OsdOperation): boolean => {
    if (metadata.deletionTimestamp || status.phase === 'Completed' || isIrreversible(status.phase)) return false;
    const node = nodes.find((one) => one.spec.node === spec.target.node);
    if (node && isInSpec(settings, hosts, node)) return true;
    return !status.osds && !isFinal(status.phase) && !wanted.some(({ name }) => name === metadata.name);
  };
  const isCovered = (name: string, node: string): boolean =>
    proposed.some(
      ({ metadata, spec, status }) => metadata.name === name || (spec.target.node === node && !isFinal(status.phase)),
    );
  return {
    make: wanted.filter(({ name, node, held }) => !held && !isCovered(name, node)),
    withdraw: proposed.filter(isOutdated),
  };
}
