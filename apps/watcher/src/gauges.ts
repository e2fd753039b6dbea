import { type CommonStatus, isFinal, type Resource, standingOf, troubleConditions } from '@spirula/api';
import { entriesIn, type LedgerEntry, ledgerName } from '@spirula/backup/ledger';
import { services } from '@spirula/bus';
import type { ConfigMap } from '@spirula/kube';
import type { Context } from '@spirula/service';
import { Gauge } from 'prom-client';
import type { World } from './routes.ts';

type Sample = [labels: Record<string, string>, value: number];

const place = ({ metadata }: Resource): Record<string, string> => ({
  object_namespace: metadata.namespace,
  name: metadata.name,
});

/** Whatever can wait or stall. An operation that has ended does neither. */
function standings(world: World): { labels: Record<string, string>; status: CommonStatus }[] {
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
      labels: { kind, ...place({ metadata }), reason: standingOf(status)?.reason ?? '' },
      status,
    })),
  );
}

/** The state of every resource, as metrics. Only the stable watcher on duty reports it, so nothing counts twice. */
export function exportState(
  world: World & { configMaps(): ConfigMap[] },
  { bus, track }: Context,
  duty: { active: boolean },
): void {
  const gauge = (name: string, help: string, labelNames: string[], read: () => Sample[] | Promise<Sample[]>): Gauge =>
    new Gauge({
      name: `spirula_${name}`,
      help,
      labelNames,
      async collect(): Promise<void> {
        const samples = duty.active && track === 'stable' ? await read() : [];
        this.reset();
        for (const [labels, value] of samples) this.inc(labels, value);
      },
    });
  const placed = ['object_namespace', 'name'];

  gauge('watcher_on_duty', 'Reported by the watcher that sends hints.', ['lease'], () => [[{ lease: track }, 1]]);
  gauge('osds', 'OSDs that Spirula runs.', [...placed, 'state'], () =>
    world.clusters().flatMap((cluster) => {
      const { osds: all = 0, up = 0, in: within = 0 } = cluster.status;
      return Object.entries({ all, up, in: within }).map(([state, count]): Sample => [
        { ...place(cluster), state },
        count,
      ]);
    }),
  );
  gauge('osd_trouble', '1 while any OSD has this trouble.', [...placed, 'trouble'], () =>
    world.clusters().flatMap((cluster) =>
      Object.entries(troubleConditions).map(([trouble, type]): Sample => {
        const condition = cluster.status.conditions?.find((one) => one.type === type);
        return [{ ...place(cluster), trouble }, Number(condition?.status === 'True')];
      }),
    ),
  );
  gauge('ceph_reachable', 'Whether Ceph answered the last poll.', placed, () =>
    world
      .clusters()
      .map((cluster) => [place(cluster), Number((cluster.status.ceph?.health ?? 'Unknown') !== 'Unknown')]),
  );
  gauge('operations', 'OsdOperations that exist.', ['object_namespace', 'action', 'phase'], () =>
    world
      .operations()
      .map(({ metadata, spec, status: { phase = 'Pending' } }) => [
        { object_namespace: metadata.namespace, action: spec.action, phase },
        1,
      ]),
  );
  gauge('stalled', 'Objects that need a person.', ['kind', ...placed, 'reason'], () =>
    standings(world).flatMap(({ labels, status }): Sample[] =>
      standingOf(status)?.state === 'Stalled' ? [[labels, 1]] : [],
    ),
  );
  gauge('waiting_since_timestamp_seconds', 'When each wait began.', ['kind', ...placed, 'reason'], () =>
    standings(world).flatMap(({ labels, status: { waiting } }): Sample[] =>
      waiting ? [[labels, Date.parse(waiting.since) / 1000]] : [],
    ),
  );
  const backupAges = (timeOf: (entry: LedgerEntry) => string | undefined) => (): Sample[] => {
    const entries = world.configMaps().flatMap((map) => (map.metadata.name === ledgerName ? entriesIn(map) : []));
    return entries.map((entry): Sample => {
      const [namespace = '', name = ''] = entry.claim.split('/');
      const time = timeOf(entry);
      return [{ object_namespace: namespace, name }, time ? (Date.now() - Date.parse(time)) / 1000 : Infinity];
    });
  };
  gauge(
    'backup_age_seconds',
    "The age of each claim's last good backup. Infinite if it has none.",
    placed,
    backupAges(({ lastGood }) => lastGood),
  );
  gauge(
    'backup_proven_age_seconds',
    "The age of each claim's last proven restore, or its wait for the first. Infinite if its last drill failed.",
    placed,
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
