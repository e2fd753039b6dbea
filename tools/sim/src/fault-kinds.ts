/** Each of these lasts for a while, and touches every process. */
export const weathers = [
  'lost hints',
  'late hints',
  'repeated hints',
  'slow replies',
  'no Kubernetes',
  'no manager',
  'no event stream',
] as const;
export type Weather = (typeof weathers)[number];

/** Each of these strikes the process that makes one write. */
export const writeFaults = ['crash before', 'crash after', 'timeout', 'freeze'] as const;

export interface Strike {
  kind: (typeof writeFaults)[number];
  /** How long a freeze lasts, at most. */
  ms: number;
  /** A freeze ends early when another process has made the write of this name. */
  until?: WriteName;
}

/**
 * A regular expression that names a write. It is matched against the process, the request and its body, as in
 * `remover: PATCH /apis/… {"status":…}`. Unlike a count or a time, it still means the same write when the product changes.
 * A list names the last of several requests that come in that order. A read can be named too.
 */
export type WriteName = string | string[];
