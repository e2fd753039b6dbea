import {
  apiVersion,
  apps,
  digestOf,
  type Kind,
  labels,
  manager,
  NodeEvacuation,
  OsdCluster,
  OsdNode,
  OsdOperation,
  type Resource,
  rookDrains,
  rookEndpoints,
  ServiceCanary,
  WorkloadPlacement,
} from '@spirula/api';
import { runService } from '@spirula/controller';
import {
  BareDeployment,
  CephCluster,
  Claim,
  ConfigMap,
  DaemonSet,
  deploymentTrouble,
  DisruptionBudget,
  inform,
  type InformerOptions,
  Job,
  Node,
  Pod,
  podTrouble,
} from '@spirula/kube';
import { messageOf } from '@spirula/runtime';
import { AnyPod } from './any-pod.ts';
import { ChangeReporter } from './change-reporter.ts';
import { exportState } from './gauges.ts';
import { HintLeader } from './hint-leader.ts';
import * as routes from './routes.ts';
import { serveWebhook } from './webhook.ts';

interface Following<T> extends Pick<InformerOptions<T>, 'labels' | 'name'> {
  /** Returns the part of an object whose changes cause hints. By default, every change does. */
  gist?(object: T): unknown;
  /**
   * Returns the part of an object whose changes cause a hint for its OsdNode, which is costly to reconcile. A result of
   * undefined counts as if the object did not exist.
   */
  nodeGist?(object: T): string | undefined;
}

function isNews(last: Map<string, string>, uid: string, gist: string | undefined): boolean {
  const before = last.get(uid);
  if (gist === undefined) last.delete(uid);
  else last.set(uid, gist);
  return gist !== before;
}

await runService('watcher', async (context) => {
  const { kube, log } = context;
  const leader = new HintLeader(context);
  const changes = new ChangeReporter(context);
  await serveWebhook(context, (request) => changes.reviewed(request));
  const world: routes.World = {
    clusters: () => [],
    nodes: () => [],
    operations: () => [],
    placements: () => [],
    evacuations: () => [],
    canaries: () => [],
    jobs: () => [],
    nodesWithClaims: () => [],
  };

  const follow = <T extends Resource>(
    kind: Kind<T>,
    route: (object: T, world: routes.World) => routes.Hint[],
    options: Following<T> = {},
  ): Promise<() => T[]> => {
    const [gists, nodeGists] = [new Map<string, string>(), new Map<string, string>()];
    return inform(kube, kind, {
      ...options,
      onError: (error) => log.warn({ kind: kind.kind, error: messageOf(error) }, 'watch failed'),
      onChange(object, deleted) {
        if (kind.apiVersion === apiVersion) changes.seen(kind.kind, { spec: {}, ...object }, deleted);
        const { uid, resourceVersion } = object.metadata;
        const gist = JSON.stringify(options.gist?.(object) ?? resourceVersion);
        if (!isNews(gists, uid, deleted ? undefined : gist) && !deleted) return;
        const toNode = !options.nodeGist || isNews(nodeGists, uid, deleted ? undefined : options.nodeGist(object));
        leader.send(route(object, world).filter(([, key]) => toNode || key.kind !== 'node'));
      },
    });
  };

  const generation = ({ metadata }: Resource): number => metadata.generation;
  const own = { labels: { [labels.managedBy]: manager } };
  world.operations = await follow(OsdOperation, routes.forOperation);
  world.nodes = await follow(OsdNode, routes.forOsdNode);
  world.clusters = await follow(OsdCluster, routes.forCluster, { gist: generation });
  world.placements = await follow(WorkloadPlacement, routes.forPlacement, { gist: generation });
  world.evacuations = await follow(NodeEvacuation, routes.forEvacuation, { gist: generation });
  world.canaries = await follow(ServiceCanary, routes.forCanary, { gist: generation });
  world.jobs = await follow(
    Job,
    (job) => [...routes.forWorkload(job, world), ...routes.forJobsOperation(job, world)],
    own,
  );
  const configMaps = await follow(ConfigMap, routes.forGuard, own);
  const pods = await follow(AnyPod, routes.forAnyPod, { gist: ({ claimsOn, state }) => [claimsOn, state] });
  world.nodesWithClaims = () => [...new Set(pods().flatMap(({ claimsOn }) => claimsOn ?? []))];
  await Promise.all([
    follow(Node, routes.forNode, {
      gist: ({ metadata, spec, status }) => [
        metadata.labels,
        spec,
        status.conditions.find(({ type }) => type === 'Ready')?.status,
      ],
    }),
    follow(BareDeployment, routes.forWorkload, {
      ...own,
      nodeGist: (deployment) =>
        digestOf(JSON.stringify([{ ...deployment.metadata, resourceVersion: '' }, deploymentTrouble(deployment, [])])),
    }),
    follow(Pod, routes.forWorkload, {
      ...own,
      // An OSD pod's readiness does not matter to its OsdNode, because it is Ceph that says whether an OSD is up.
      nodeGist: (pod) =>
        pod.metadata.labels[labels.app] === apps.osd ? podTrouble(pod) : pod.metadata.resourceVersion,
    }),
    ...[DaemonSet, Claim].map((kind: Kind) => follow(kind, routes.forWorkload, own)),
    follow(DisruptionBudget, routes.forGuard, own),
    follow(ConfigMap, routes.forRook, { name: rookDrains.name }),
    follow(CephCluster, routes.forRook, { gist: generation }),
    follow(ConfigMap, routes.forRook, { name: rookEndpoints }),
  ]);

  exportState({ ...world, configMaps }, context, leader);
  await leader.keep(world);
});
