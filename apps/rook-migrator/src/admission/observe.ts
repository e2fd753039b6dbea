import {
  apps,
  isAdoption,
  luksKeyField,
  OsdNode,
  osdNodeName,
  OsdOperation,
  ownLabels,
  type ReconcileStatus,
  reconciling,
  rookKeyName,
  rookLabels,
} from '@spirula/api';
import { blocksCleaning } from '@spirula/ceph';
import { hostnameOf, hostOf } from '@spirula/disks';
import { Claim, Deployment, listRookOsds, Node, Secret } from '@spirula/kube';
import { type Scope, survey, viewCeph } from '@spirula/osd-workloads';
import type { Migrator } from '../context.ts';
import { DeploymentPair } from '../deployments.ts';
import { isEncrypted } from '../from-rook.ts';
import { rookBusy } from '../rook-at-rest.ts';
import type { AdmissionFacts, AdmissionQuestion, Target } from './facts.ts';

/** Reads the fact that `decideAdmission` has asked for. */
export async function answer(
  context: Migrator,
  { operation, scope }: AdmissionFacts,
  question: AdmissionQuestion,
): Promise<Partial<AdmissionFacts>> {
  const { kube } = context;
  if (!scope) return {};
  switch (question.for) {
    case 'target':
      return { target: await readTarget(context, scope, operation) };
    case 'start':
      return { startWaits: (await new DeploymentPair(kube, scope, operation).check(question.moves)).waits };
    case 'disks': {
      const node = await kube.get(OsdNode, scope.namespace, osdNodeName(scope.name, question.node));
      if (!node)
        return {
          found: reconciling('NodeUnknown', `${question.node} has no OsdNode yet.`, 'The provisioner makes it.'),
        };
      return { found: await survey(kube, scope, { node, hostname: question.hostname, token: operation.metadata.uid }) };
    }
    case 'activity': {
      const { ceph } = await context.connections.to(scope.cluster);
      const [busy, status] = await Promise.all([rookBusy(kube, scope), ceph.status()]);
      const pgStates = status.pgStates.map(({ state_name }) => state_name);
      const pgs = pgStates.some((state) => blocksCleaning(state))
        ? await ceph.pgs.select(await ceph.osdMap())
        : undefined;
      return { activity: { rookBusy: busy, pgStates, pgs } };
    }
  }
}

async function readTarget(context: Migrator, scope: Scope, { spec }: OsdOperation): Promise<Target | ReconcileStatus> {
  const { kube } = context;
  const { name, namespace } = scope;
  const { node, deviceSet } = spec.target;
  const adopting = isAdoption(spec);
  const [nodes, all, claims, deployments, operations] = await Promise.all([
    kube.list(Node, ''),
    adopting ? listRookOsds(kube, namespace) : [],
    adopting && deviceSet !== undefined ? kube.list(Claim, namespace, { [rookLabels.deviceSet]: deviceSet }) : [],
    adopting ? [] : kube.list(Deployment, namespace, ownLabels(name, apps.osd)),
    kube.list(OsdOperation, namespace),
  ]);
  const hosts = nodes.map(hostOf).filter((host) => node === undefined || host.name === node);
  const rooks = all.filter(
    (osd) =>
      osd.deviceSet === deviceSet && (node === undefined || hosts.some((host) => hostnameOf(host) === osd.hostname)),
  );
  const claimsWithKeys = [];
  for (const claim of rooks
    .filter(isEncrypted)
    .flatMap(({ deployment }) => deployment.metadata.labels[rookLabels.claim] ?? []))
    if ((await kube.get(Secret, namespace, rookKeyName(claim)))?.data[luksKeyField]) claimsWithKeys.push(claim);
  const view = await viewCeph(context, scope, [], { anySize: spec.action === 'Release' });
  if ('state' in view) return view;
  return { map: view.map, hosts, rooks, claims, claimsWithKeys, deployments, operations };
}
