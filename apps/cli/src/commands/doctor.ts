import { apps, isHandover, osdIdsOf, ownLabels, recordOf } from '@spirula/api';
import { hostOf } from '@spirula/disks';
import { CephCluster, Deployment, listRookOsds, Node } from '@spirula/kube';
import { allErrors, readSettings } from '@spirula/storage-spec';
import { type Check, passed, problem, warning } from '../doctor/check.ts';
import { checkPermissions } from '../doctor/permissions.ts';
import { checkRook } from '../doctor/rook-settings.ts';
import { behind, checksOf, type CheckView } from '../needs/ceph-checks.ts';
import { readSituation } from '../needs/read.ts';
import { show } from '../output.ts';
import { type GlobalOptions, Session } from '../session.ts';

export async function doctor(options: GlobalOptions & { systemNamespace: string }): Promise<void> {
  const session = await Session.open(options);
  const checks = [
    ...checkConnection(session),
    ...checksOf(await readSituation(session)).map(checkHealth),
    ...(await checkPermissions(session, options.systemNamespace)),
    ...(await checkSpecs(session)),
  ];
  show(options, { checks }, () =>
    checks.flatMap(({ name, result, message, fix }) => [
      `${result.padEnd(7)}  ${name}: ${message}`,
      ...(fix ? [`${''.padEnd(7)}  Fix: ${fix}`] : []),
    ]),
  );
  if (checks.some(({ result }) => result === 'problem')) process.exitCode = 1;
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

async function checkSpecs(session: Session): Promise<Check[]> {
  const { kube, namespace, name, cluster } = session;
  const { rookCluster } = cluster.spec.ceph;
  const rook = rookCluster === undefined ? undefined : await kube.get(CephCluster, namespace, rookCluster);
  const settings = readSettings(cluster.spec, { rook: rook?.spec });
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
