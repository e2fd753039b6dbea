import { accountOf, agentAccount, rookOsdAccount, someOf } from '@spirula/api';
import { kind, type Kube, Namespace, Pod, Secret, ServiceAccount } from '@spirula/kube';
import { refusalOf } from '@spirula/preflight/admission';
import { z } from 'zod';
import { type Check, passed, problem } from './check.ts';

// These checks find what would keep the pods that work with disks from starting in the namespace of an OsdCluster.

const enforce = 'pod-security.kubernetes.io/enforce';

const Constraints = {
  ...kind('security.openshift.io/v1', 'SecurityContextConstraints', { users: z.array(z.string()).default([]) }),
  plural: 'securitycontextconstraints',
};

/** Asks the API server, in a dry run, whether it would admit a pod with the privileges of a prepare Job. */
export async function checkAdmission(kube: Kube, namespace: string): Promise<Check> {
  const level = (await kube.get(Namespace, '', namespace))?.metadata.labels[enforce] ?? 'privileged';
  const allow = `Run "kubectl label --overwrite namespace ${namespace} ${enforce}=privileged".`;
  if (level !== 'privileged')
    return problem('pod security', `${namespace} enforces "${level}", and OSDs are privileged.`, allow);
  // OpenShift would admit the dry run by the constraints of the admin who asks for it.
  if ((await kube.pluralsIn(Constraints.apiVersion)).size > 0) {
    const { users = [] } = (await kube.get(Constraints, '', 'spirula-disks')) ?? {};
    if (!users.includes(`system:serviceaccount:${namespace}:${agentAccount}`))
      return problem(
        'pod security',
        `The SecurityContextConstraints spirula-disks do not cover ${namespace}.`,
        `Install the chart with openShift: true, and with ${namespace} in clusterNamespaces.`,
      );
  }
  if (!(await kube.may('create', '/pods', namespace))) throw new Error('You may not try a pod in a dry run');
  const spec = {
    serviceAccountName: agentAccount,
    hostIPC: true,
    containers: [{ name: 'prepare', image: 'ceph', securityContext: { privileged: true, runAsUser: 0 } }],
    volumes: [{ name: 'dev', hostPath: { path: '/dev' } }],
  };
  const refusal = await refusalOf(kube.mayCreate(Pod, { metadata: { name: 'spirula-doctor', namespace }, spec }));
  // Quotas come last in admission, and this pod does not have an OSD's requests.
  if (refusal === undefined || /(failed|exceeded) quota/.test(refusal))
    return passed('pod security', `${namespace} admits pods that work with disks.`);
  // A cluster can enforce a level in every namespace that has no label, as Talos does.
  const fix = refusal.includes('PodSecurity') ? allow : `Exempt the namespace ${namespace} from that rule.`;
  return problem('pod security', `${namespace} would refuse a pod that works with disks: ${refusal}`, fix);
}

const PullSecrets = z.array(z.object({ name: z.string() })).default([]);
const Puller = kind('apps/v1', 'Deployment', {
  spec: z.object({ template: z.object({ spec: z.object({ imagePullSecrets: PullSecrets }) }) }),
});

/** The pods beside Ceph run Spirula's image too, but get their pull secrets from their accounts and not from the chart. */
export async function checkPullSecrets(kube: Kube, namespace: string, serviceNamespace: string): Promise<Check[]> {
  const [provisioner, all] = await Promise.all([
    kube.get(Puller, serviceNamespace, accountOf('provisioner')),
    kube.list(ServiceAccount, namespace),
  ]);
  const accounts = all.filter(({ metadata }) => ['default', agentAccount, rookOsdAccount].includes(metadata.name));
  const named = new Set(accounts.flatMap(({ imagePullSecrets }) => imagePullSecrets.flatMap(({ name }) => name || [])));
  const checks: Check[] = [];
  for (const name of named)
    if (!(await kube.get(Secret, namespace, name)))
      checks.push(
        problem(
          'pull secrets',
          `A service account in ${namespace} names the pull secret ${name}, which is not there.`,
          `Create the Secret ${name} in ${namespace}.`,
        ),
      );
  const needed = provisioner?.spec.template.spec.imagePullSecrets ?? [];
  // OpenShift gives every account a pull secret for its own registry.
  const isOwn = ({ name = '' }: { name?: string }): boolean => !name.includes('-dockercfg-');
  const lacking = accounts
    .filter(({ metadata, imagePullSecrets }) => metadata.name !== rookOsdAccount && !imagePullSecrets.some(isOwn))
    .map(({ metadata }) => metadata.name);
  if (needed.length > 0 && lacking.length > 0) {
    const patch = JSON.stringify({ imagePullSecrets: needed });
    checks.push(
      problem(
        'pull secrets',
        `Spirula's image needs a pull secret, and in ${namespace} there is none on the service account ${someOf(lacking)}.`,
        `Copy ${someOf(needed.map(({ name }) => name))} to ${namespace}, and run: kubectl patch serviceaccount -n ${namespace} ${lacking.join(' ')} -p '${patch}'`,
      ),
    );
  }
  return checks.length > 0 ? checks : [passed('pull secrets', 'None is missing.')];
}
