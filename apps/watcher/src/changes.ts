import { isDeepStrictEqual } from 'node:util';
import {
  annotations,
  describeTarget,
  labels,
  manager,
  osdNames,
  type OsdOperationSpec,
  type Resource,
  someOf,
} from '@spirula/api';
import { type EventData, noCluster } from '@spirula/bus';

/** One of Spirula's resources, with its spec. */
export type Changed = Resource & { spec: object };

/** What a person did. `verb` ends the type of the event. */
export interface Change extends Omit<EventData, 'namespace' | 'version'> {
  verb: string;
  requester: string;
}

type Fields = Record<string, unknown>;

/**
 * Returns the user who took a spec from one generation to the next, if the API server has named one. If a watch has
 * skipped a generation, the changes of several users may be mixed, and so nobody is named.
 */
function authorOf(before: Resource | undefined, { metadata }: Resource): string | undefined {
  if (metadata.generation !== (before?.metadata.generation ?? 0) + 1) return undefined;
  const requester = metadata.annotations[annotations.requester];
  if (!before && requester !== undefined) return requester;
  const claim = metadata.annotations[annotations.changedBy] ?? '';
  const prefix = `${metadata.generation} `;
  return claim.startsWith(prefix) && claim !== before?.metadata.annotations[annotations.changedBy]
    ? claim.slice(prefix.length)
    : undefined;
}

/** The fields that only a person changes, even in an object that Spirula has made. */
const peoplesFields = ['reuse', 'cancel', 'paused'];

const isPreview = ({ spec }: Changed): boolean =>
  (spec as Partial<OsdOperationSpec>).action?.startsWith('Forecast') ?? false;

/** Returns the paths at which two values differ. The values themselves are not reported, since they may hold secrets. */
function pathsChanged(before: unknown, after: unknown, path: string): string[] {
  if (isDeepStrictEqual(before, after)) return [];
  const isMap = (value: unknown): boolean => value === undefined || value?.constructor === Object;
  if (!isMap(before) || !isMap(after)) return [path];
  const [old = {}, now = {}] = [before, after] as (Fields | undefined)[];
  return Object.keys({ ...old, ...now }).flatMap((key) => pathsChanged(old[key], now[key], `${path}.${key}`));
}

/** Returns a verb and its words for a field of a spec that has changed, if the field stands for an act of its own. */
function actOf(field: string, old: Fields, now: Fields, what: string): [verb: string, words: string] | undefined {
  const onlyIn = <T>(one: Fields, other: Fields): T[] => [
    ...new Set(one[field] as T[] | undefined).difference(new Set(other[field] as T[] | undefined)),
  ];
  if (field === 'paused' || field === 'suspend')
    return now[field] ? ['paused', `paused ${what}`] : ['resumed', `resumed ${what}`];
  if (field === 'cancel' && now.cancel) return ['cancelled', `cancelled ${what}`];
  if (field === 'approved' && now.approved) return ['approved', `approved ${what}`];
  if (field === 'reuse' && onlyIn(now, old).length > 0)
    return ['reused', `allowed ${someOf(onlyIn(now, old))} of ${String(now.node)} to be used again`];
  if (field !== 'suspendOsds') return undefined;
  const [verb, ids] =
    onlyIn(now, old).length > 0 ? ['paused', onlyIn<number>(now, old)] : ['resumed', onlyIn<number>(old, now)];
  return [verb, `${verb} automation for ${osdNames(ids)}`];
}

/** Returns the fields by which an event is found. */
function about(kind: string, { metadata, spec }: Changed): Omit<Change, 'verb' | 'requester' | 'message'> {
  const { cluster = noCluster, node } = spec as { cluster?: string; node?: string };
  if (kind !== 'OsdOperation') return { cluster: kind === 'OsdCluster' ? metadata.name : cluster, node };
  const { action, target } = spec as OsdOperationSpec;
  return { cluster, operation: metadata.name, action, node: target.node, osds: target.osds };
}

/** Describes how an object came to be as it is. Returns undefined if no spec has changed, or if Spirula changed it. */
export function describeChange(kind: string, before: Changed | undefined, after: Changed): Change | undefined {
  const { metadata, spec } = after;
  const author = authorOf(before, after);
  // The webhook is not called for Spirula's own services, so a change without an author may be theirs.
  const mayBeOwn = author === undefined && metadata.labels[labels.managedBy] === manager;
  if (isPreview(after) || (mayBeOwn && !before)) return undefined;
  const what = `the ${kind} ${metadata.name}`;
  const say = (verb: string, words: string): Change => ({
    ...about(kind, after),
    verb,
    requester: author ?? 'unnamed',
    message: `${author ?? 'Somebody'} ${words}.`,
  });
  if (!before) {
    const { action, target } = spec as Partial<OsdOperationSpec>;
    return say('created', `created ${what}${action && target ? `: ${action} ${describeTarget(target)}` : ''}`);
  }
  const [old, now] = [before.spec, spec] as [Fields, Fields];
  const fields = Object.keys({ ...old, ...now })
    .filter((field) => !isDeepStrictEqual(old[field], now[field]) && (!mayBeOwn || peoplesFields.includes(field)))
    // The provisioner takes a disk out of `reuse` once it is used, and the rescheduler withdraws a confirmation.
    .filter(
      (field) =>
        author !== undefined ||
        !['reuse', 'confirmed'].includes(field) ||
        (field === 'reuse' ? actOf(field, old, now, what) : now[field]),
    );
  const acts = fields.flatMap((field) => [actOf(field, old, now, what)].filter((act) => act !== undefined));
  const paths = fields
    .filter((field) => !actOf(field, old, now, what))
    .flatMap((field) => pathsChanged(old[field], now[field], `spec.${field}`));
  if (paths.length > 0) acts.push(['edited', `changed ${someOf(paths, 10)} of ${what}`]);
  return acts[0] && say(acts[0][0], acts.map(([, words]) => words).join(', and '));
}

export function describeDeletion(kind: string, object: Changed, requester: string): Change | undefined {
  if (isPreview(object)) return undefined;
  const message = `${requester} deleted the ${kind} ${object.metadata.name}.`;
  return { ...about(kind, object), verb: 'deleted', requester, message };
}
