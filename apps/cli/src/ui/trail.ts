import { type Bus, isChange, isDetail, typePrefix } from '@spirula/bus';
import { pause } from '@spirula/runtime';
import type { Session } from '../session.ts';
import { messageFor } from '../stream.ts';
import type { TrailEntry } from './view-model.ts';

const dayMs = 86_400_000;
/** Each level is limited by itself, so that no number of decisions can push out what a person did. */
export const mostPerLevel = 5000;

export const newestFirst = (a: TrailEntry, b: TrailEntry): number => Number(a.time < b.time) - Number(a.time > b.time);

/** Follows a cluster's events of the last day, and returns a function that gives them with the newest first. */
export function followTrail(
  bus: Pick<Bus, 'tap'>,
  { name, namespace }: Pick<Session, 'name' | 'namespace'>,
  onChange: () => void,
  onError: (error: unknown) => void,
): () => TrailEntry[] {
  const levels = {
    change: new Map<string, TrailEntry>(),
    news: new Map<string, TrailEntry>(),
    detail: new Map<string, TrailEntry>(),
  };
  let sorted: TrailEntry[] | undefined;
  const tap = async (): Promise<void> => {
    for await (const event of bus.tap({ cluster: name, since: new Date(Date.now() - dayMs), follow: true })) {
      const {
        time,
        type,
        data: { requester: who, operation, ...data },
      } = event;
      if (data.namespace !== namespace) continue;
      const level = isChange(event) ? 'change' : isDetail(event) ? 'detail' : 'news';
      const [kept, id] = [levels[level], `${event.source}/${event.id}`];
      kept.set(id, {
        id,
        time,
        level,
        what: type.slice(typePrefix.length),
        who,
        operation,
        message: messageFor(event),
      });
      if (kept.size > mostPerLevel) kept.delete(kept.keys().next().value ?? '');
      sorted = undefined;
      onChange();
    }
  };
  void (async (): Promise<never> => {
    for (; ; await pause(2000)) await tap().catch(onError);
  })();
  return () =>
    (sorted ??= Object.values(levels)
      .flatMap((kept) => [...kept.values()].reverse())
      .sort(newestFirst));
}
