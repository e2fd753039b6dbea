import {
  type CommonStatus,
  osdIdsOf,
  osdNames,
  reconcileStatusOf,
  serviceNamespace,
  someOf,
  type Trouble,
} from '@spirula/api';
import { stateView } from '../state-view.ts';
import { behind, type CheckView, checksOf } from './ceph-checks.ts';
import { failuresAmong, needsOfOperation } from './operations.ts';
import { type Need, runningAmong, type Situation } from './situation.ts';

/** Of the troubles that one OSD has, the first of these is the nearest to the cause, and so gives the next step. */
const byCause = ['DiskMissing', 'PodStuck', 'DiskFailing', 'CrashLooping', 'Flapping', 'Down', 'NearlyFull'];

/** Returns all that needs a person, with the most urgent first. One cause is one item. The function is pure. */
export function needsOf(situation: Situation): Need[] {
  const running = runningAmong(situation.operations);
  const outages = outagesOf(situation);
  const ofOperations = running.flatMap((operation) => needsOfOperation(situation, operation));
  // An OSD is an operation's matter once that holds it, or has an item of its own about it.
  const holders = running.filter(
    ({ spec, status }) => spec.action !== 'Fill' && (status.phase ?? 'Pending') !== 'Pending',
  );
  const taken = new Set([
    ...holders.flatMap(osdIdsOf),
    ...ofOperations.filter(({ kind }) => kind === 'Approval').flatMap(({ osds }) => osds),
  ]);
  const troubles = troubleNeeds((situation.cluster.status.troubles ?? []).filter(({ osd }) => !taken.has(osd)));
  const told = taken.union(new Set(troubles.flatMap(({ osds }) => osds)));
  const checks = checksOf(situation).filter((check) => !isAccountedFor(situation, check, told));
  const isGrave = ({ severity, code }: CheckView): boolean => severity === 'HEALTH_ERR' || code === 'PG_AVAILABILITY';
  const stalls = stalledParts(situation, told).filter(
    ({ message }) => !outages.some((outage) => message.includes(outage.message)),
  );
  return [
    ...outages,
    ...checks.filter(isGrave).map(checkNeed),
    ...ofOperations.toSorted((a, b) => Number(b.kind === 'PullDisk') - Number(a.kind === 'PullDisk')),
    ...troubles,
    ...stalls,
    ...failuresAmong(situation),
    ...pausesOf(situation),
    ...checks.filter((check) => !isGrave(check)).map(checkNeed),
  ];
}

function outagesOf({ cluster: { status }, services }: Situation): Need[] {
  const stopped = services
    .filter(({ spec, status: own }) => spec.replicas > 0 && own.readyReplicas === 0)
    .map(({ metadata }) => metadata.name);
  const needs: Need[] = [];
  if (stopped.length > 0)
    needs.push({
      kind: 'Outage',
      title: stopped.includes('spirula-nats') ? 'NATS is not running' : 'A service of Spirula is not running',
      message: `No pod is ready for ${someOf(stopped.toSorted())}. OSDs keep running, but work may wait, and what is shown here may be out of date.`,
      next: `Run "kubectl describe pods -n ${serviceNamespace}".`,
      osds: [],
    });
  if (status.ceph?.health === 'Unknown')
    needs.push({
      kind: 'Outage',
      title: 'Ceph does not answer',
      message: status.ceph.error ?? 'Ceph has given no reason.',
      next: 'Check the monitors, spec.ceph and the key that it leads to. Nothing is changed until Ceph answers.',
      osds: [],
    });
  return needs;
}

/** OSDs that have the same next step, such as those of one disk or of one dead node, are one item. */
function troubleNeeds(troubles: Trouble[]): Need[] {
  const causes = [...Map.groupBy(troubles, ({ osd }) => osd).values()].flatMap((own) =>
    own.toSorted((a, b) => byCause.indexOf(a.kind) - byCause.indexOf(b.kind)).slice(0, 1),
  );
  return [...Map.groupBy(causes, ({ next }) => next)].map(([next, some]) => {
    const osds = some.map(({ osd }) => osd);
    const kinds = new Set(troubles.filter(({ osd }) => osds.includes(osd)).map(({ kind }) => kind));
    const title = `${someOf(osds.map((id) => `osd.${id}`))}: ${[...kinds].join(', ')}`;
    const message = some
      .slice(0, 3)
      .map((trouble) => trouble.message)
      .join(' ');
    return { kind: 'OsdTrouble', title, message, next, osds, since: some[0]?.since };
  });
}

/** Whether a health check says no more than an item or planned work does already. `told` are the OSDs of those items. */
function isAccountedFor(
  { cluster: { status }, nodes, operations, report }: Situation,
  { code, osds, details }: CheckView,
  told: Set<number>,
): boolean {
  const { down = [], out = [] } = status.ceph ?? {};
  const drained = new Set(status.budget?.drains?.filter(({ allowed }) => allowed).map(({ node }) => node));
  const planned = [
    ...(status.update?.restarting ?? []),
    ...nodes
      .filter(({ spec }) => drained.has(spec.node))
      .flatMap((node) => node.status.osds?.map(({ id }) => id) ?? []),
  ];
  const known = told.union(new Set(planned));
  const areKnown = (ids: number[]): boolean => ids.every((id) => known.has(id));
  if (/^OSD_(\w+_)?DOWN$/.test(code)) return areKnown(down.filter((id) => !out.includes(id)));
  switch (code) {
    case 'OSD_FLAGS':
      return known.size > 0 && areKnown(osds);
    case 'OSD_NEARFULL':
      return osds.length > 0 && osds.every((id) => told.has(id));
    case 'OSDMAP_FLAGS':
      return operations.some((operation) => operation.status.holdsBackfill);
    case 'PG_DEGRADED': {
      // Ceph needs nobody in order to catch up after an OSD has come back.
      const isCatchingUp = report !== undefined && details.every((line) => /backfill|recover/.test(line));
      return areKnown(down) && (down.length > 0 || out.some((id) => known.has(id)) || isCatchingUp);
    }
    default:
      return false;
  }
}

function checkNeed(check: CheckView): Need {
  const { code, message, osds } = check;
  const [first] = osds;
  const mute =
    check.severity === 'HEALTH_WARN' && code !== 'PG_AVAILABILITY'
      ? ` If it is expected, run "ceph health mute ${code}".`
      : '';
  return {
    kind: 'CephHealth',
    title: `Ceph: ${message} (${code})`,
    message: behind(check),
    next: `Run "${first === undefined ? 'ceph health detail' : `spirula why osd.${first}`}".${mute}`,
    osds,
  };
}

/** Returns the nodes, device sets and other parts that have stalled for a reason that no other item gives. */
function stalledParts({ cluster: { metadata, status }, nodes, fences }: Situation, told: Set<number>): Need[] {
  const parts: { title: string; status: CommonStatus; node?: string }[] = [
    ...nodes.map(({ spec: { node }, status: own }) => ({ title: node, status: own, node })),
    ...(status.deviceSets ?? []).map((set) => ({ title: `The device set ${set.name}`, status: set })),
    ...(status.update ? [{ title: 'The update', status: status.update }] : []),
    ...fences.map(({ spec: { node }, status: own }) => ({ title: `The evacuation of ${node}`, status: own, node })),
  ];
  const stalled = parts.filter((part) => reconcileStatusOf(part.status)?.state === 'Stalled');
  const reasonOf = (own: CommonStatus): string => stateView(own).reason;
  // The cluster repeats the status of the part that is worst off.
  const isOwn =
    reconcileStatusOf(status)?.state === 'Stalled' &&
    !stalled.some((part) => reasonOf(part.status) === reasonOf(status));
  const all: typeof parts = [...(isOwn ? [{ title: `The OsdCluster ${metadata.name}`, status }] : []), ...stalled];
  const untold = all.filter((part) => {
    const { reason, message } = stateView(part.status);
    const named = [...message.matchAll(/\bosd\.(\d+)/g)].map(([, id]) => Number(id));
    return !(['OsdDown', 'OsdStarting', 'DiskHeld'].includes(reason) && named.some((id) => told.has(id)));
  });
  // An error that every node has, such as one in the spec, is one item.
  return [...Map.groupBy(untold, (part) => stateView(part.status).message)].map(([message, some]) => {
    const { waiting } = some[0]?.status ?? {};
    const title = `${someOf(
      some.map((part) => part.title),
      3,
    )} ${some.length > 1 ? 'have' : 'has'} stalled`;
    const node = some.length === 1 ? some[0]?.node : undefined;
    return { kind: 'Stalled', title, message, next: waiting?.next ?? '', osds: [], node, since: waiting?.since };
  });
}

function pausesOf({ cluster: { spec } }: Situation): Need[] {
  const message = 'Until it is resumed, no disk is prepared, replaced or removed, and no OSD is updated.';
  if (spec.suspend)
    return [{ kind: 'Paused', title: 'Automation is paused', message, next: 'Run "spirula resume".', osds: [] }];
  return (spec.suspendOsds ?? []).map((id) => ({
    kind: 'Paused',
    title: `Automation is paused for ${osdNames([id])}`,
    message: 'Until it is resumed, the OSD is not started, updated, replaced or removed.',
    next: `Run "spirula resume osd.${id}".`,
    osds: [id],
  }));
}
