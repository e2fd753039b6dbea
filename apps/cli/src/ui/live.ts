import {
  fullnessIn,
  fullnessName,
  type Kind,
  labels,
  OsdCluster,
  OsdNode,
  OsdOperation,
  ownLabels,
  type Resource,
  ServiceCanary,
  serviceNamespace,
} from '@spirula/api';
import { type Bus, typePrefix } from '@spirula/bus';
import { Claim, ConfigMap, inform, type InformerOptions, isForbidden, kind } from '@spirula/kube';
import { messageOf, pause } from '@spirula/runtime';
import { z } from 'zod';
import type { Session } from '../session.ts';
import type { ViewModel, TrailEntry } from './view-model.ts';

const trailLength = 100;
const newestFirst = (a: TrailEntry, b: TrailEntry): number => b.time.localeCompare(a.time);
/**
 * How long an error stays on the page. A failed watch is retried every two seconds, so a lasting error stays visible.
 */
const problemMs = 5000;

const Event = kind('v1', 'Event', {
  reason: z.string().default(''),
  message: z.string().default(''),
  lastTimestamp: z.string().nullish(),
  source: z.object({ component: z.string().default('') }).prefault({}),
});

/** Watches a cluster with the user's own permissions, and returns a function that gives the current `ViewModel`. */
export async function followCluster(
  session: Session,
  bus: Bus | undefined,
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

  const [clusters, nodes, claims, operations, fullness, canaries, events] = await Promise.all([
    follow(OsdCluster, { name }),
    follow(OsdNode, { labels: ownLabels(name) }),
    follow(Claim, { labels: { ...ownLabels(name), [labels.claimRole]: 'data' } }),
    follow(OsdOperation),
    follow(ConfigMap, { name: fullnessName(name) }),
    // A storage admin need not have permissions in the namespace of the services, so a 403 is not reported.
    follow(ServiceCanary, {
      namespace: serviceNamespace,
      onError: (error) => isForbidden(error) || complain('Canaries', error),
    }),
    bus ? () => [] : follow(Event),
  ]);

  let tapped: TrailEntry[] = [];
  const tap = async (source: Bus): Promise<void> => {
    for (; ; await pause(2000)) {
      try {
        tapped = [];
        for await (const { time, type, data } of source.tap({
          cluster: name,
          since: new Date(Date.now() - 3_600_000),
          follow: true,
        })) {
          if (data.namespace !== namespace) continue;
          tapped = [
            { time, what: type.slice(typePrefix.length), who: data.requester, message: data.message },
            ...tapped,
          ]
            .sort(newestFirst)
            .slice(0, trailLength);
          onChange();
        }
      } catch (error) {
        complain('The audit trail', error);
      }
    }
  };
  if (bus) void tap(bus);

  const fromEvents = (): TrailEntry[] =>
    events()
      .filter(({ source }) => source.component.startsWith('spirula-'))
      .map(({ metadata, lastTimestamp, reason, message }) => ({
        time: lastTimestamp ?? metadata.creationTimestamp,
        what: reason,
        message,
      }))
      .reverse()
      .sort(newestFirst)
      .slice(0, trailLength);
  return () => ({
    cluster: clusters()[0] ?? session.cluster,
    nodes: nodes(),
    claims: claims(),
    operations: operations().filter(({ spec }) => spec.cluster === name),
    canaries: canaries(),
    fullness: fullnessIn(fullness()[0]?.data),
    trail: bus ? tapped : fromEvents(),
    audited: bus !== undefined,
    problems: [
      ...[...problems.values()].flatMap(({ text, at }) => (Date.now() - at < problemMs ? text : [])),
      ...(clusters().length === 0 ? [`The OsdCluster ${name} is not there any more.`] : []),
    ],
  });
}
