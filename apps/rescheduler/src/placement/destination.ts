import type { Destination, NodeTerm, Toleration } from '@spirula/api';
import type { Node } from '../kinds.ts';
import { joined } from './steering.ts';
import { isAmong } from './workloads.ts';

export interface Target {
  terms: NodeTerm[];
  tolerations: Toleration[];
  /** Describes the nodes for messages, such as the "control-plane node" in "no control-plane node". */
  description: string;
}

type Requirements = NonNullable<NodeTerm['matchExpressions']>;

const role = (name: string): string => `node-role.kubernetes.io/${name}`;
const controlPlane = [role('control-plane'), role('master')];
/** The taints of k3s and RKE2 servers. A toleration is added only if one of the target nodes has the taint. */
const serverTaints = ['CriticalAddonsOnly', role('etcd')];

/** Labels are tested with Exists, because kubeadm and OpenShift leave their values empty and k3s sets "true". */
function alternatives({ role: wanted, roleLabel }: Destination, nodes: Node[]): Requirements[] {
  if (wanted === undefined) return [[]];
  if (roleLabel !== undefined) return [[{ key: roleLabel, operator: 'Exists' }]];
  if (wanted === 'control-plane') return controlPlane.map((key) => [{ key, operator: 'Exists' }]);
  // kubeadm and k3s label no workers. OpenShift does, and its control-plane nodes may be workers too.
  return nodes.some(({ metadata }) => role('worker') in metadata.labels)
    ? [[{ key: role('worker'), operator: 'Exists' }]]
    : [controlPlane.map((key) => ({ key, operator: 'DoesNotExist' }))];
}

export function targetOf(to: Destination, nodes: Node[]): Target {
  const labelled = Object.entries(to.labels ?? {});
  const more: Requirements = labelled.map(([key, value]) => ({ key, operator: 'In', values: [value] }));
  const terms = alternatives(to, nodes).map((requirements) => ({ matchExpressions: [...requirements, ...more] }));
  const taints = nodes.filter((node) => isAmong(terms, node)).flatMap(({ spec }) => spec.taints);
  const ofRole = [
    ...[...controlPlane, ...(to.roleLabel === undefined ? [] : [to.roleLabel])].map((key) => ({
      key,
      effect: 'NoSchedule',
    })),
    ...taints.filter(({ key }) => [...serverTaints, ...controlPlane].includes(key)),
  ].map(({ key, effect }) => ({ key, operator: 'Exists', effect }));
  const marks = [...(to.roleLabel === undefined ? [] : [to.roleLabel]), ...labelled.map((pair) => pair.join('='))];
  return {
    terms,
    tolerations: joined(joined([], to.role === 'control-plane' ? ofRole : []), to.tolerations),
    description: `${to.role ?? ''} node${marks.length > 0 ? ` labelled ${marks.join(', ')}` : ''}`.trim(),
  };
}
