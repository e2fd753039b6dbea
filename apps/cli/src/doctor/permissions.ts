import {
  accountOf,
  agentAccount,
  agentGrants,
  cephKeysName,
  type Grants,
  group,
  serviceGrants,
  someOf,
} from '@spirula/api';
import { messageOf } from '@spirula/runtime';
import type { Session } from '../session.ts';
import { type Check, passed, problem, warning } from './check.ts';

const forCommands: Grants = {
  [`${group}/osdclusters`]: ['patch'],
  [`${group}/osdnodes`]: ['list', 'patch'],
  [`${group}/osdoperations`]: ['list', 'create', 'patch', 'delete'],
  'apps/deployments': ['list'],
};

async function denied(
  { kube, namespace }: Pick<Session, 'kube' | 'namespace'>,
  grants: Grants,
  user?: string,
): Promise<string[]> {
  const asked = Object.entries(grants).flatMap(([resource, verbs]) => verbs.map((verb) => ({ verb, resource })));
  const answers = await Promise.all(
    asked.map(({ verb, resource }) => {
      // A service that only reads Secrets may be limited to the Secret that holds its own Ceph key.
      const own =
        resource === '/secrets' && grants[resource]?.length === 1 ? user?.split(':spirula-').at(-1) : undefined;
      return kube.may(verb, resource, resource === '/nodes' ? '' : namespace, user, own && cephKeysName(own));
    }),
  );
  return asked
    .filter((_, index) => !answers[index])
    .map(({ verb, resource }) => `${verb} ${resource.slice(resource.indexOf('/') + 1)}`);
}

export async function checkPermissions(
  session: Pick<Session, 'kube' | 'namespace'>,
  serviceNamespace: string,
): Promise<Check[]> {
  const own = await denied(session, forCommands);
  const you =
    own.length > 0
      ? warning('you', `You may not ${someOf(own)}.`, 'Ask for that before a disk fails.')
      : passed('you', 'You may start operations.');
  const accounts: [string, string, Grants][] = [
    ...Object.entries(serviceGrants).map(([service, grants]): [string, string, Grants] => [
      serviceNamespace,
      accountOf(service),
      grants,
    ]),
    [session.namespace, agentAccount, agentGrants],
  ];
  const checks: Check[] = [];
  try {
    for (const [namespace, account, grants] of accounts) {
      // The canary controller works in the namespace of the services, and all others in that of the OsdCluster.
      const where = account === accountOf('canary-controller') ? { kube: session.kube, namespace } : session;
      const lacking = await denied(where, grants, `system:serviceaccount:${namespace}:${account}`);
      if (lacking.length > 0)
        checks.push(
          problem(
            account,
            `It may not ${someOf(lacking)}.`,
            `Install this release's chart with ${session.namespace} in clusterNamespaces. If it is not in ${serviceNamespace}, pass --system-namespace.`,
          ),
        );
    }
  } catch (error) {
    checks.push(warning('accounts', `They could not be checked: ${messageOf(error)}`, 'Run this as a cluster admin.'));
  }
  return [you, ...(checks.length > 0 ? checks : [passed('accounts', 'Every service may do its job.')])];
}
