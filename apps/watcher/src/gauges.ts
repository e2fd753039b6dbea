import { type CommonStatus, isFinal, type Resource, reconcileStatusOf, troubleConditions } from '@spirula/api';
import { entriesIn, type BackupRecord, backupRecordsName } from '@spirula/backup/records';
import { services } from '@spirula/bus';
import type { Context } from '@spirula/controller';
import type { ConfigMap } from '@spirula/kube';
import { Gauge } from 'prom-client';
import type { World } from './routes.ts';

type Sample = [labels: Record<string, string>, value: number];

const labelsOf = ({ metadata }: Resource): Record<string, string> => ({
  object_namespace: metadata.namespace,
  name: metadata.name,
});

/** Returns the status of every resource that can wait or stall. An operation that has ended does neither. */
function reconcileStatuses(world: World): { labels: Record<string, string>; status: CommonStatus }[] {
  const byKind: Record<string, (Resource & { status?: CommonStatus })[]> = {
    OsdCluster: world.clusters(),
    OsdNode: world.nodes(),
    OsdOperation: world.operations().filter(({ status }) => !isFinal(status.phase)),
    WorkloadPlacement: world.placements(),
    NodeEvacuation: world.evacuations(),
    ServiceCanary: world.canaries(),
  };
  return Object.entries(byKind).flatMap(([kind, objects]) =>
    objects.map(({ metadata, status = {} }) => ({
      labels: { kind, ...labelsOf({ metadata }), reason: reconcileStatusOf(status)?.reason ?? '' },
      status,
    })),
  );
}

/**
 * Exports the state of every resource as metrics. Only the leader of the stable watchers reports them, so that nothing
 * is counted twice.
 */
export function exportState(
  world: World & { configMaps(): ConfigMap[] },
  { bus, track }: Context,
  leader: { active: boolean },
): void {
  const gauge = (name: string, help: string, labelNames: string[], read: () => Sample[] | Promise<Sample[]>): Gauge =>
    new Gauge({
      name: `spirula_${name}`,
      help,
      labelNames,
      async collect(): Promise<void> {
        const samples = leader.active && track === 'stable' ? await read() : [];
        this.reset();
        for (const [labels, value] of samples) this.inc(labels, value);
      },
    });
  const objectLabels = ['object_namespace', 'name'];

  gauge('watcher_on_duty', 'Reported by the watcher that sends hints.', ['lease'], () => [[{ lease: track }, 1]]);
  gauge('osds', 'OSDs that Spirula runs.', [...objectLabels, 'state'], () =>
    world.clusters().flatMap((cluster) => {
      const { osds: all = 0, up = 0, in: within = 0 } = cluster.status;
      return Object.entries({ all, up, in: within }).map(([state, count]): Sample => [
        { ...labelsOf(cluster), state },
        count,
      ]);
    }),
  );
  gauge('osd_trouble', '1 while any OSD has this trouble.', [...objectLabels, 'trouble'], () =>
    world.clusters().flatMap((cluster) =>
      Object.entries(troubleConditions).map(([trouble, type]): Sample => {
        const condition = cluster.status.conditions?.find((one) => one.type === type);
        return [{ ...labelsOf(cluster), trouble }, Number(condition?.status === 'True')];
      }),
    ),
  );
  gauge('ceph_reachable', 'Whether Ceph answered the last poll.', objectLabels, () =>
    world
      .clusters()
      .map((cluster) => [labelsOf(cluster), Number((cluster.status.ceph?.health ?? 'Unknown') !== 'Unknown')]),
  );
  gauge('operations', 'OsdOperations that exist.', ['object_namespace', 'action', 'phase'], () =>
    world
      .operations()
      .map(({ metadata, spec, status: { phase = 'Pending' } }) => [
        { object_namespace: metadata.namespace, action: spec.action, phase },
        1,
      ]),
  );
  gauge('stalled', 'Objects that need a person.', ['kind', ...objectLabels, 'reason'], () =>
    reconcileStatuses(world).flatMap(({ labels, status }): Sample[] =>
      reconcileStatusOf(status)?.state === 'Stalled' ? [[labels, 1]] : [],
    ),
  );
  gauge('waiting_since_timestamp_seconds', 'When each wait began.', ['kind', ...objectLabels, 'reason'], () =>
    reconcileStatuses(world).flatMap(({ labels, status: { waiting } }): Sample[] =>
      waiting ? [[labels, Date.parse(waiting.since) / 1000]] : [],
    ),
  );
  const backupAges = (timeOf: (entry: BackupRecord) => string | undefined) => (): Sample[] => {
    const entries = world
      .configMaps()
      .flatMap((map) => (map.metadata.name === backupRecordsName ? entriesIn(map) : []));
    return entries.map((entry): Sample => {
      const [namespace = '', name = ''] = entry.claim.split('/');
      const time = timeOf(entry);
      return [{ object_namespace: namespace, name }, time ? (Date.now() - Date.parse(time)) / 1000 : Infinity];
    });
  };
  gauge(
    'backup_age_seconds',
    "The age of each claim's last good backup. Infinite if it has none.",
    objectLabels,
    backupAges(({ lastGood }) => lastGood),
  );
  gauge(
    'backup_proven_age_seconds',
    "The age of each claim's last proven restore, or its wait for the first. Infinite if its last drill failed.",
    objectLabels,
    backupAges(({ drillFailed, lastProven, since, lastGood }) =>
      drillFailed ? undefined : (lastProven ?? since ?? lastGood),
    ),
  );
  gauge('backlog', 'Hints that no worker has taken.', ['consumer'], () =>
    Promise.all(
      services.map(async (consumer): Promise<Sample> => [{ consumer }, await bus.canaries.backlog(consumer, 'stable')]),
    ).catch(() => []),
  );
}
