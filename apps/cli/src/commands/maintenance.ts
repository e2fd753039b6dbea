import { type Drain, OsdCluster } from '@spirula/api';
import { Node, retryOnConflict } from '@spirula/kube';
import { messageOf, pause } from '@spirula/runtime';
import { show } from '../output.ts';
import { type GlobalOptions, Session } from '../session.ts';

const patienceMs = 30_000;

type Options = GlobalOptions & { dryRun?: boolean };

/**
 * Adds the node to `spec.maintenance`, or removes it. Returns the generation of the OsdCluster that has the change, and
 * whether the node was listed before.
 */
function setListed(node: string, listed: boolean, options: Options): Promise<{ generation: number; was: boolean }> {
  return retryOnConflict(async () => {
    const { kube, cluster } = await Session.open(options);
    const before = cluster.spec.maintenance ?? [];
    const was = before.includes(node);
    const maintenance = listed ? [...before, node] : before.filter((other) => other !== node);
    const spec = { maintenance: maintenance.length > 0 ? maintenance : null };
    const changed = was === listed || options.dryRun ? cluster : await kube.patch(OsdCluster, cluster, { spec });
    return { generation: changed.metadata.generation, was };
  });
}

async function answerFor({ kube, namespace, name }: Session, node: string, generation: number): Promise<Drain> {
  for (const started = Date.now(); Date.now() - started < patienceMs; await pause(100)) {
    const { budget, osds } = (await kube.get(OsdCluster, namespace, name))?.status ?? {};
    const unknown = {
      node,
      allowed: false,
      message: `Spirula knows of no OSD of its own there, so it cannot tell. ${budget?.message ?? ''}`.trim(),
    };
    if (!budget && osds === 0) return unknown;
    if (budget && budget.observedGeneration >= generation)
      return budget.drains?.find((drain) => drain.node === node) ?? unknown;
  }
  throw new Error('There is no answer. Check that the health monitor, the watcher and NATS are running');
}

export async function enterMaintenance(node: string, options: Options): Promise<void> {
  const session = await Session.open(options);
  if (!(await session.kube.get(Node, '', node)))
    throw new Error(`There is no node ${node}. Use a name from "kubectl get nodes".`);
  if (options.dryRun) {
    const { open = false, message = 'The health monitor has not reported.' } = session.cluster.status.budget ?? {};
    return show(options, { node, dryRun: true, open, message }, () => [
      message,
      `Would ask Ceph whether the OSDs of ${node} can stop.`,
    ]);
  }
  const { generation, was } = await setListed(node, true, options);
  const drain = await answerFor(session, node, generation).catch((error: unknown): Drain => ({
    node,
    allowed: false,
    message: `${messageOf(error)}.`,
  }));

  if (!drain.allowed && !was) await setListed(node, false, options);
  if (options.output === 'json' || drain.allowed) {
    const noout = drain.nooutUntil === undefined ? '' : ` Ceph will not mark them out before ${drain.nooutUntil}.`;
    show(options, { ...drain, dryRun: false }, () => [
      `${node} is in maintenance. ${drain.message}${noout}`,
      `Drain, reboot or switch it off. Then run "spirula maintenance exit ${node}".`,
    ]);
  }
  if (!drain.allowed)
    throw new Error(
      `Do not take ${node} down. ${drain.message} ${was ? '"spirula status" shows when it may go.' : 'Nothing was changed.'}`,
    );
}

export async function exitMaintenance(node: string, options: Options): Promise<void> {
  const { was } = await setListed(node, false, options);
  const done = `${options.dryRun ? 'Would end' : 'Ended'} the maintenance of ${node}. Each OSD loses its noout once it is up.`;
  show(options, { node, was, dryRun: options.dryRun ?? false }, () => [was ? done : `${node} is not in maintenance.`]);
}
