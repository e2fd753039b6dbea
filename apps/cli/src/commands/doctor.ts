import { apps, isHandover, OsdCluster, osdIdsOf, ownLabels, recordOf } from '@spirula/api';
import { hostOf } from '@spirula/disks';
import { CephCluster, Deployment, Kube, listRookOsds, Node } from '@spirula/kube';
import { messageOf } from '@spirula/runtime';
import { allErrors, readSettings, type Settings } from '@spirula/storage-spec';
import { type Check, passed, problem, warning } from '../doctor/check.ts';
import { checkAdmission, checkPullSecrets } from '../doctor/namespace.ts';
import { checkNetworkPolicies, type Network } from '../doctor/network-policies.ts';
import { checkPermissions } from '../doctor/permissions.ts';
import { checkRook } from '../doctor/rook-settings.ts';
import { behind, checksOf, type CheckView } from '../needs/ceph-checks.ts';
import { readSituation } from '../needs/read.ts';
import { show } from '../output.ts';
import { type GlobalOptions, Session } from '../session.ts';

export async function doctor(options: GlobalOptions & { systemNamespace: string }): Promise<void> {
  const { systemNamespace, namespace } = options;
  const kube = Kube.fromEnvironment(options);
  // A namespace can be checked before it has an OsdCluster, and so before any disk is touched.
  const isEmpty = namespace !== undefined && (await kube.list(OsdCluster, namespace).catch(() => {}))?.length === 0;
  const checks = isEmpty
    ? [
        warning(
          'cluster',
          `${namespace} has no OsdCluster, so only the namespace is checked.`,
          'Apply one, and run this again.',
        ),
        ...(await checkNamespace({ kube, namespace }, systemNamespace, { hostNetwork: false, followsRook: true })),
      ]
    : await checkCluster(await Session.open(options), systemNamespace);
  show(options, { checks }, () =>
    checks.flatMap(({ name, result, message, fix }) => [
      `${result.padEnd(7)}  ${name}: ${message}`,
      ...(fix ? [`${''.padEnd(7)}  Fix: ${fix}`] : []),
    ]),
  );
  if (checks.some(({ result }) => result === 'problem')) process.exitCode = 1;
}

async function checkCluster(session: Session, systemNamespace: string): Promise<Check[]> {
  const { kube, namespace, cluster } = session;
  const { rookCluster } = cluster.spec.ceph;
  const rook = rookCluster === undefined ? undefined : await kube.get(CephCluster, namespace, rookCluster);
  const settings = readSettings(cluster.spec, { rook: rook?.spec });
  const network = { hostNetwork: settings.network.host, followsRook: rook !== undefined };
  return [
    ...checkConnection(session),
    ...checksOf(await readSituation(session)).map(checkHealth),
    ...(await checkNamespace(session, systemNamespace, network)),
    ...(await checkSpecs(session, settings, rook)),
  ];
}

async function checkNamespace(
  { kube, namespace }: Pick<Session, 'kube' | 'namespace'>,
  services: string,
  network: Network,
): Promise<Check[]> {
  const asFarAsAllowed = (name: string, checks: Promise<Check | Check[]>): Promise<Check | Check[]> =>
    checks.catch((error: unknown) =>
      warning(name, `This could not be checked: ${messageOf(error)}`, 'Run this as a cluster admin.'),
    );
  const checks = await Promise.all([
    checkPermissions({ kube, namespace }, services),
    asFarAsAllowed('pod security', checkAdmission(kube, namespace)),
    asFarAsAllowed('pull secrets', checkPullSecrets(kube, namespace, services)),
    asFarAsAllowed('network policies', checkNetworkPolicies(kube, { cluster: namespace, services }, network)),
  ]);
  return checks.flat();
}

function checkConnection({ cluster: { metadata, status } }: Session): Check[] {
  const start = (service: string): string => `Check that the ${service}, the watcher and NATS are running.`;
  const { ceph } = status;
  return [
    status.observedGeneration === metadata.generation
      ? passed('provisioner', 'It has answered the current spec.')
      : problem('provisioner', 'It has not answered the current spec.', start('provisioner')),
    !ceph
      ? problem('ceph', 'The health monitor has not reported.', start('health monitor'))
      : ceph.health === 'Unknown'
        ? problem(
            'ceph',
            ceph.error ?? 'It does not answer.',
            'Check spec.ceph, the key that it leads to, and the monitors.',
          )
        : ceph.health === 'HEALTH_OK'
          ? passed('ceph', 'At its last report it answered, with HEALTH_OK.')
          : (ceph.health === 'HEALTH_ERR' ? problem : warning)(
              'ceph',
              `At its last report it answered, with ${ceph.health}.`,
              'See its checks below.',
            ),
  ];
}

function checkHealth(check: CheckView): Check {
  const result = check.severity === 'HEALTH_ERR' ? problem : warning;
  return result(check.code, `${check.message}. ${behind(check)}`.trim(), '"spirula status" gives the next step.');
}

async function checkSpecs(session: Session, settings: Settings, rook?: CephCluster): Promise<Check[]> {
  const { kube, namespace, name, cluster } = session;
  const { rookCluster } = cluster.spec.ceph;
  const errors = allErrors(settings).map(({ path, message }) => problem(path, message, 'Correct the OsdCluster.'));
  if (rookCluster === undefined) return errors;
  if (!rook)
    return [
      ...errors,
      problem('rook', `There is no CephCluster ${rookCluster} in ${namespace}.`, 'Correct spec.ceph.rookCluster.'),
    ];
  const [nodes, deployments, rooks, operations] = await Promise.all([
    kube.list(Node, ''),
    kube.list(Deployment, namespace, ownLabels(name, apps.osd)),
    listRookOsds(kube, namespace),
    session.runningOperations(),
  ]);
  const moving = operations.filter(({ spec }) => isHandover(spec)).flatMap(osdIdsOf);
  const facts = {
    rook: rook.spec,
    settings,
    hosts: nodes.map(hostOf),
    own: deployments.flatMap((deployment) => recordOf(deployment) ?? []),
    rookIds: rooks.map(({ id }) => id).filter((id) => !moving.includes(id)),
    namespace,
    versions: cluster.status.ceph?.versions ?? [],
  };
  return [...errors, ...checkRook(facts)];
}
