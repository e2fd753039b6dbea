import {
  type CephReport,
  holdsFence,
  type Kind,
  NodeEvacuation,
  OsdCluster,
  OsdNode,
  OsdOperation,
  ownLabels,
  reportIn,
  reportName,
  type Resource,
  ServiceCanary,
  serviceNamespace,
} from '@spirula/api';
import type { Bus } from '@spirula/bus';
import { Claim, ConfigMap, inform, type InformerOptions, isForbidden, kind } from '@spirula/kube';
import { messageOf } from '@spirula/runtime';
import { z } from 'zod';
import { dataClaimLabels } from '../claims.ts';
import { serviceKinds, serviceLabels } from '../needs/situation.ts';
import { rookOsds, type RookOsdView } from '../rook-osds.ts';
import type { Session } from '../session.ts';
import { followTrail, newestFirst } from './trail.ts';
import type { TrailEntry, ViewModel } from './view-model.ts';

/**
 * How long an error stays on the page. A failed watch is retried every two seconds, so a lasting error stays visible.
 */
const problemMs = 5000;
/** A watch through a tunnel that has stalled reports no error, so Kubernetes is also asked a question this often. */
const probeMs = 10_000;
const mostSamples = 200;

const Event = kind('v1', 'Event', {
  reason: z.string().default(''),
  message: z.string().default(''),
  lastTimestamp: z.string().nullish(),
  source: z.object({ component: z.string().default('') }).prefault({}),
});

/**
 * Watches a cluster with the user's own permissions, and returns a function that gives the current `ViewModel`. In
 * place of the bus, `nats` may be the reason why there is none.
 */
export async function followCluster(
  session: Session,
  nats: Bus | string,
  onChange: () => void,
): Promise<() => ViewModel> {
  const { kube, namespace, name } = session;
  const problems = new Map<string, { text: string; at: number }>();
  const complain = (what: string, error: unknown): void => {
    problems.set(what, { text: `${what} cannot be read, and may be out of date: ${messageOf(error)}`, at: Date.now() });
    onChange();
    setTimeout(onChange, problemMs);
  };
  const follow = <T extends Resource>(type: Kind<T>, options: Partial<InformerOptions<T>> = {}): Promise<() => T[]> =>
    inform(kube, type, { namespace, onChange, onError: (error) => complain(`${type.kind}s`, error), ...options });
  // A storage admin need not have permissions for these, so a 403 is not reported.
  const followIfAllowed = <T extends Resource>(
    type: Kind<T>,
    options: Partial<InformerOptions<T>> = {},
  ): Promise<() => T[]> =>
    follow(type, { onError: (error) => isForbidden(error) || complain(`${type.kind}s`, error), ...options });

  let report: CephReport | undefined;
  const history: ViewModel['history'] = new Map();
  const [clusters, nodes, claims, operations, evacuations, canaries, events, services] = await Promise.all([
    follow(OsdCluster, { name }),
    follow(OsdNode, { labels: ownLabels(name) }),
    follow(Claim, { labels: dataClaimLabels(name) }),
    follow(OsdOperation, {
      onChange(operation, deleted) {
        noteProgress(history, operation, deleted);
        onChange();
      },
    }),
    followIfAllowed(NodeEvacuation),
    followIfAllowed(ServiceCanary, { namespace: serviceNamespace }),
    typeof nats === 'string' ? follow(Event) : () => [],
    Promise.all(
      serviceKinds.map((type) => followIfAllowed(type, { namespace: serviceNamespace, labels: serviceLabels })),
    ),
    follow(ConfigMap, {
      name: reportName(name),
      onChange({ data }, deleted) {
        report = deleted ? undefined : reportIn(data);
        onChange();
      },
    }),
  ]);

  let rooks: RookOsdView[] = [];
  let silence: string | undefined;
  const probe = async (count: number): Promise<void> => {
    if (count % 6 === 0) rooks = await rookOsds(session);
    silence = await kube.get(OsdCluster, namespace, name).then(() => undefined, messageOf);
    onChange();
    setTimeout(() => void probe(count + 1), probeMs);
  };
  void probe(0);

  const fromEvents = (): TrailEntry[] =>
    events()
      .filter(({ source }) => source.component.startsWith('spirula-'))
      .map(({ metadata: { uid, creationTimestamp }, lastTimestamp, reason, message }): TrailEntry => ({
        id: uid,
        time: lastTimestamp ?? creationTimestamp,
        level: 'news',
        what: reason,
        message,
      }))
      .reverse()
      .sort(newestFirst);
  const trail =
    typeof nats === 'string'
      ? fromEvents
      : followTrail(nats, session, onChange, (error) => complain('The audit trail', error));
  return () => ({
    now: Date.now(),
    cluster: clusters()[0] ?? session.cluster,
    nodes: nodes(),
    swapNodes: nodes(),
    claims: claims(),
    rooks,
    operations: operations().filter(({ spec }) => spec.cluster === name),
    fences: evacuations().filter((one) => one.spec.cluster === name && holdsFence(one)),
    services: services.flatMap((some) => some()),
    canaries: canaries(),
    report,
    history,
    trail: trail(),
    withoutNats: typeof nats === 'string' ? nats : undefined,
    problems:
      silence === undefined
        ? [
            ...[...problems.values()].flatMap(({ text, at }) => (Date.now() - at < problemMs ? text : [])),
            ...(clusters().length === 0 ? [`The OsdCluster ${name} is not there any more.`] : []),
          ]
        : [silence],
  });
}

function noteProgress(
  history: ViewModel['history'],
  { metadata: { uid }, status }: OsdOperation,
  deleted: boolean,
): void {
  const { bytesLeft } = status.progress ?? {};
  const samples = history.get(uid) ?? [];
  if (deleted) history.delete(uid);
  else if (bytesLeft !== undefined && bytesLeft !== samples.at(-1)?.bytesLeft) {
    // A drain takes days, so every other sample is dropped when there are too many.
    const thinned = samples.length < mostSamples ? samples : samples.filter((_, index) => index % 2 === 0);
    // Ceph takes some seconds to count all that has to move, so the curve begins at the highest count.
    const kept = bytesLeft > (samples[0]?.bytesLeft ?? 0) ? [] : thinned;
    history.set(uid, [...kept, { at: Date.now(), bytesLeft }]);
  }
}
