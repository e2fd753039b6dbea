import { apps, labels, manager, someOf, type StringMap } from '@spirula/api';
import { type Kube, NetworkPolicy } from '@spirula/kube';
import { companionsOf } from '@spirula/osd-workloads/network-policies';
import { selects } from '@spirula/preflight/affinity';
import { LabelSelector } from '@spirula/preflight/kinds';
import { z } from 'zod';
import { type Check, passed, problem } from './check.ts';

const Port = z.object({
  protocol: z.string().default('TCP'),
  port: z.union([z.number(), z.string()]).optional(),
  endPort: z.number().optional(),
});
const Rules = z.array(z.object({ ports: z.array(Port).default([]) })).default([]);
const Policy = z.object({
  metadata: z.object({ name: z.string() }),
  spec: z.object({ podSelector: LabelSelector, policyTypes: z.array(z.string()), ingress: Rules, egress: Rules }),
});

/** Traffic that some of Spirula's pods cannot do without. Any one of the ports is enough. */
export interface Traffic {
  pods: string;
  labels: StringMap;
  direction: 'Ingress' | 'Egress';
  peer: string;
  ports: number[];
}

const toApiServer = { direction: 'Egress' as const, peer: 'the API server', ports: [443, 6443] };
const toMonitors = { direction: 'Egress' as const, peer: "Ceph's monitors", ports: [3300, 6789] };

function besideCeph(hostNetwork: boolean): Traffic[] {
  const of = (pods: string, app: string): Pick<Traffic, 'pods' | 'labels'> => ({
    pods,
    labels: { [labels.app]: app, [labels.managedBy]: manager },
  });
  const [agents, prepares, osds] = [of('agents', apps.agent), of('prepare Jobs', apps.prepare), of('OSDs', apps.osd)];
  const onDisks: Traffic[] = [
    { ...prepares, ...toApiServer },
    { ...prepares, ...toMonitors },
    { ...osds, ...toMonitors },
    { ...osds, direction: 'Egress', peer: 'other OSDs', ports: [6800] },
    { ...osds, direction: 'Ingress', peer: "Ceph's clients", ports: [6800] },
  ];
  // No NetworkPolicy applies to a pod on the host's network.
  return [{ ...agents, ...toApiServer }, ...(hostNetwork ? [] : onDisks)];
}

const service = {
  pods: 'services',
  labels: { 'app.kubernetes.io/part-of': 'spirula', 'spirula.dev/service': 'provisioner', [labels.track]: 'stable' },
};
const ofServices: Traffic[] = [
  { ...service, ...toApiServer },
  { ...service, ...toMonitors },
  { ...service, direction: 'Egress', peer: 'NATS', ports: [4222] },
];

/** Returns the names of the policies that isolate these pods, unless a rule lets the traffic through. It judges only ports. */
export function cutOffBy(policies: unknown[], { labels: own, direction, ports }: Traffic): string[] {
  const isolating = policies
    .map((policy) => Policy.parse(policy))
    .filter(({ spec }) => spec.policyTypes.includes(direction) && selects(spec.podSelector, own));
  const opens = ({ protocol, port, endPort }: z.infer<typeof Port>): boolean =>
    protocol === 'TCP' && (typeof port !== 'number' || ports.some((one) => one >= port && one <= (endPort ?? port)));
  const isAllowed = isolating
    .flatMap(({ spec }) => (direction === 'Ingress' ? spec.ingress : spec.egress))
    .some((rule) => rule.ports.length === 0 || rule.ports.some(opens));
  return isAllowed ? [] : isolating.map(({ metadata }) => metadata.name);
}

export interface Network {
  hostNetwork: boolean;
  followsRook: boolean;
}

export async function checkNetworkPolicies(
  kube: Kube,
  namespaces: { cluster: string; services: string },
  { hostNetwork, followsRook }: Network,
): Promise<Check[]> {
  const [beside, own] = await Promise.all([
    kube.list(NetworkPolicy, namespaces.cluster),
    kube.list(NetworkPolicy, namespaces.services),
  ]);
  const judge = (namespace: string, policies: unknown[], needs: Traffic[]): Check[] =>
    needs.flatMap((traffic) => {
      const names = cutOffBy(policies, traffic);
      if (names.length === 0) return [];
      const { pods, peer, direction, ports } = traffic;
      const selector = Object.entries(traffic.labels)[0]?.join('=');
      return problem(
        'network policies',
        `In ${namespace}, ${someOf(names)} would cut Spirula's ${pods} off from ${peer}.`,
        `Add a NetworkPolicy that allows the pods with ${selector} ${direction} on the TCP port ${ports.join(' or ')}.`,
      );
    });
  const checks = [
    // The provisioner gives its pods whatever the policies allow Rook's.
    ...judge(namespaces.cluster, [...beside, ...(followsRook ? companionsOf(beside) : [])], besideCeph(hostNetwork)),
    ...judge(namespaces.services, own, ofServices),
  ];
  return checks.length > 0 ? checks : [passed('network policies', 'None closes a port that Spirula needs.')];
}
