import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { apiServerPort, gateway, nodeName, serviceRange } from '../addresses.ts';
import { certificateFile, kubeconfigFor } from '../kubeconfig.ts';
import { inside, state } from '../paths.ts';
import { until } from '../until.ts';
import { inRoot, type Processes } from './processes.ts';

const folder = `${inside.state}/kube`;

const auditPolicy = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [{ level: 'Metadata', verbs: ['create', 'update', 'patch', 'delete', 'deletecollection'] }],
};

/** Starts Kubernetes and writes its kubeconfigs, one of them for the relay on the host's loopback. */
export async function startControlPlane(processes: Processes, relayPort: number, hurried: boolean): Promise<void> {
  const write = (file: string, text: string | Buffer): Promise<void> =>
    writeFile(join(state, file), text, { mode: 0o600 });
  const token = randomBytes(16).toString('hex');
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  await write('kube/tokens.csv', `${token},admin,admin,system:masters\n`);
  await write('kube/accounts.key', privateKey.export({ type: 'pkcs1', format: 'pem' }));
  await write('kube/audit-policy.json', JSON.stringify(auditPolicy));

  await processes.start('etcd', ['etcd', `--data-dir=${inside.state}/etcd`, '--unsafe-no-fsync']);
  const apiServer = [
    'kube-apiserver',
    '--etcd-servers=http://127.0.0.1:2379',
    `--advertise-address=${gateway}`,
    `--cert-dir=${folder}/certs`,
    `--token-auth-file=${folder}/tokens.csv`,
    '--authorization-mode=RBAC',
    '--allow-privileged',
    `--service-cluster-ip-range=${serviceRange}`,
    '--kubelet-preferred-address-types=InternalIP',
    '--service-account-issuer=lab',
    `--service-account-key-file=${folder}/accounts.key`,
    `--service-account-signing-key-file=${folder}/accounts.key`,
    `--audit-policy-file=${folder}/audit-policy.json`,
    `--audit-log-path=${inside.state}/logs/audit.jsonl`,
  ];
  // With tens of thousands of objects, Go's default would spend much of the lab's few cores on collecting garbage.
  await processes.start('kube-apiserver', apiServer, { GOGC: '400', GOMEMLIMIT: '5GiB' });
  await until('the API server', async () => {
    const certificate = await readFile(join(state, certificateFile));
    const direct = kubeconfigFor(`${gateway}:${apiServerPort}`, certificate, token);
    await write('kube/admin.json', direct);
    await write('share/kubeconfig', direct);
    await write('kubeconfig', kubeconfigFor(`127.0.0.1:${relayPort}`, certificate, token));
    return inRoot('kubectl', 'get', '--raw', '/readyz');
  });

  const kubeconfig = `--kubeconfig=${folder}/admin.json`;
  await processes.start('kube-controller-manager', [
    'kube-controller-manager',
    kubeconfig,
    '--leader-elect=false',
    `--root-ca-file=${inside.state}/${certificateFile}`,
    // A node counts as alive for the 40 s of its Lease, so a shorter period would gain nothing.
    ...(hurried ? ['--node-monitor-grace-period=40s'] : []),
  ]);
  await processes.start('kube-scheduler', [
    'kube-scheduler',
    kubeconfig,
    '--leader-elect=false',
    // The scheduler can miss a volume that becomes available, and would try that pod again only after five minutes.
    '--pod-max-in-unschedulable-pods-duration=5s',
  ]);
  // The guests' kernel cannot run kube-proxy. All their traffic passes through here, so one serves them all.
  await processes.start('kube-proxy', [
    'kube-proxy',
    kubeconfig,
    '--proxy-mode=nftables',
    '--masquerade-all',
    `--hostname-override=${nodeName(1)}`,
    // Zero leaves the host's connection tracking settings alone.
    '--conntrack-max-per-core=0',
    '--conntrack-tcp-timeout-established=0',
    '--conntrack-tcp-timeout-close-wait=0',
  ]);
}

/** Names for Services and pods, which only the chart needs. */
export async function startDns(processes: Processes): Promise<void> {
  const corefile = [
    `cluster.local {`,
    `bind ${gateway}`,
    'kubernetes {',
    `kubeconfig ${folder}/admin.json lab`,
    '}',
    '}',
  ];
  await writeFile(join(state, 'kube/Corefile'), corefile.join('\n'));
  await processes.start('coredns', ['coredns', '-conf', `${folder}/Corefile`]);
}
