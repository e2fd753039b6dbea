import type { Finding } from '@spirula/api';
import { isMap, nearestOf } from '@spirula/storage-spec';
import type { z } from 'zod';
import { inlineSecrets } from './checks/secrets.ts';
import { type Part, type PartKind, schemas } from './parts.ts';

export type Cluster = Part<'Cluster'> & { namespace: string; dataDirHostPath: string };

export class StackError extends Error {
  constructor(findings: Finding[]) {
    super(findings.map(({ path, message }) => `${path}: ${message}`).join('\n'));
  }
}

/** A list of parts, each of which is well formed. The references between the parts are checked separately. */
export class Stack {
  readonly parts: Part[];
  readonly clusters: Cluster[];

  constructor(parts: Part[]) {
    this.parts = parts;
    this.clusters = this.all('Cluster').map((part) => ({
      namespace: part.name,
      dataDirHostPath: part.name === 'rook-ceph' ? '/var/lib/rook' : `/var/lib/rook-${part.name}`,
      ...part,
    }));
  }

  all<Kind extends PartKind>(...kinds: Kind[]): Part<Kind>[] {
    return this.parts.filter(({ kind }) => (kinds as string[]).includes(kind)) as unknown as Part<Kind>[];
  }

  /**
   * Returns the cluster that a part belongs to. Call this method only after the stack's references have been checked.
   */
  clusterOf(part: { cluster: string }): Cluster {
    const found = this.clusters.find(({ name }) => name === part.cluster);
    if (!found) throw new Error(`There is no cluster ${part.cluster}`);
    return found;
  }

  /**
   * The namespace of Rook's operator. If the stack has no Operator part, Rook is assumed to be in its default
   * namespace.
   */
  get operatorNamespace(): string {
    return this.all('Operator')[0]?.namespace ?? 'rook-ceph';
  }
}

export function suggestion(name: string, known: string[], otherwise: string): string {
  const nearest = nearestOf(name, known);
  return nearest === undefined ? otherwise : `Did you mean ${nearest}?`;
}

function findingsOf(issue: z.core.$ZodIssue, at: string, schema: z.ZodObject): Finding[] {
  const path =
    at +
    issue.path
      .map((key, index) => (typeof key === 'number' ? `[${key}]` : `${index === 0 ? ': ' : '.'}${String(key)}`))
      .join('');
  if (issue.code === 'unrecognized_keys') {
    const known = issue.path.length === 0 ? Object.keys(schema.shape) : [];
    return issue.keys.map((key) => ({
      path,
      message: `Unknown key ${key}. ${suggestion(key, known, 'Correct or remove it.')}`,
    }));
  }
  const missing = issue.code === 'invalid_type' && issue.message.endsWith('received undefined');
  return [
    {
      path,
      message: missing ? 'It is required.' : issue.message.replace(/^Invalid input: e/, 'E').replace(/\.?$/, '.'),
    },
  ];
}

/** Removes the fields that are null or undefined, so that they count as not set. */
function withoutUnset(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutUnset);
  if (!isMap(value)) return value;
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, item]) =>
      item === null || item === undefined ? [] : [[key, withoutUnset(item)]],
    ),
  );
}

/**
 * The number of errors at which parsing stops. A file with more mistakes is not a stack at all, and may have millions.
 */
const mostErrors = 100;

/** Parses a stack from parts in lists that may be nested to any depth. Throws one error that lists all the mistakes. */
export function parseStack(written: unknown[]): Stack {
  const errors: Finding[] = [];
  const items = written.flat(Infinity).filter((item) => item !== null && item !== undefined && item !== false);
  const parts = items.map(withoutUnset).flatMap((raw, index): Part[] => {
    if (errors.length >= mostErrors) return [];
    const { kind, name, cluster, store } = isMap(raw) ? raw : {};
    if (typeof kind !== 'string' || !Object.hasOwn(schemas, kind)) {
      const kinds = Object.keys(schemas);
      const fix = suggestion(String(kind), kinds, `A stack's kinds are ${kinds.join(', ')}.`);
      errors.push({
        path: `Part ${index + 1}`,
        message: `${typeof kind === 'string' ? `Unknown kind ${kind}` : 'It has no kind'}. ${fix}`,
      });
      return [];
    }
    const at = `${kind} ${[cluster, name ?? store].filter((text) => typeof text === 'string').join('/')}`.trim();
    const secrets = inlineSecrets(raw, at);
    const schema = schemas[kind as PartKind];
    const parsed = schema.safeParse(raw);
    errors.push(
      ...(secrets.length > 0
        ? secrets
        : (parsed.error?.issues.flatMap((issue) => findingsOf(issue, at, schema)) ?? [])),
    );
    return parsed.success ? [{ ...parsed.data, at }] : [];
  });
  if (items.length === 0) errors.push({ path: 'The stack', message: 'It has no parts. Begin with a Cluster.' });
  if (errors.length > 0) throw new StackError(errors);
  return new Stack(parts);
}
