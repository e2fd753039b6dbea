import {
  type CephReport,
  labels,
  NodeSummary,
  OsdNode,
  osdNodeName,
  OsdOperation,
  ownLabels,
  reportIn,
  reportName,
  serviceNamespace,
} from '@spirula/api';
import { ConfigMap, isForbidden } from '@spirula/kube';
import { fencesOf } from '../commands/node.ts';
import type { Session } from '../session.ts';
import { serviceKinds, serviceLabels, type Situation } from './situation.ts';

/** A storage admin need not be allowed to read everything that would add to the picture. */
const unlessForbidden = <T>(read: Promise<T>): Promise<T | undefined> =>
  read.catch((error: unknown) => {
    if (isForbidden(error)) return undefined;
    throw error;
  });

export async function readReport({ kube, namespace, name }: Session): Promise<CephReport | undefined> {
  return reportIn((await kube.get(ConfigMap, namespace, reportName(name)))?.data);
}

export async function readSituation(session: Session): Promise<Situation> {
  const { kube, namespace, name, cluster } = session;
  const [nodes, operations, failed, fences, report, services] = await Promise.all([
    kube.list(NodeSummary, namespace, ownLabels(name)),
    session.runningOperations(),
    kube.list(OsdOperation, namespace, { [labels.ended]: 'Failed' }),
    fencesOf(session),
    unlessForbidden(readReport(session)),
    unlessForbidden(Promise.all(serviceKinds.map((kind) => kube.list(kind, serviceNamespace, serviceLabels)))),
  ]);
  const swapping = operations
    .filter(({ status }) => status.phase === 'ReadyForSwap')
    .flatMap(({ status }) => status.osds ?? []);
  const swapNodes = await Promise.all(
    [...new Set(swapping.flatMap(({ node }) => node ?? []))].map((node) =>
      kube.get(OsdNode, namespace, osdNodeName(name, node)),
    ),
  );
  return {
    now: Date.now(),
    cluster,
    nodes,
    swapNodes: swapNodes.filter((node) => node !== undefined),
    operations: [
      ...operations,
      ...failed.filter(({ spec, status }) => spec.cluster === name && status.phase === 'Failed'),
    ],
    fences,
    report,
    services: services?.flat() ?? [],
  };
}
