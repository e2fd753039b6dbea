import type { Finding } from '@spirula/api';
import { messageOf } from '@spirula/runtime';
import { isAlias, isCollection, isPair, isScalar, LineCounter, parseAllDocuments } from 'yaml';
import { UsageError } from '../errors.ts';

const maxValues = 2_000_000;
const maxAliases = 10_000;

const hints: [sign: string, hint: string][] = [
  ['\u00A0', ' The file has no-break spaces, as text copied from a web page can: replace them with spaces.'],
  ['{{', ' If it is a template, render it first.'],
];

export interface YamlDocument {
  value: unknown;
  warnings: Finding[];
}

export function parseYaml(text: string, file: string): YamlDocument[] {
  const lines = new LineCounter();
  try {
    return [
      ...parseAllDocuments(text, {
        merge: true,
        uniqueKeys: false,
        prettyErrors: false,
        logLevel: 'error',
        lineCounter: lines,
      }),
    ].map((document) => {
      const [error] = document.errors;
      if (error) {
        const hint = hints.find(([sign]) => text.includes(sign))?.[1] ?? '';
        throw new Error(`line ${lines.linePos(error.pos[0]).line}: ${error.message}.${hint}`);
      }
      const { warnings } = new Survey(document.contents, lines);
      return { value: document.toJS({ maxAliasCount: -1 }) as unknown, warnings };
    });
  } catch (error) {
    throw new UsageError(
      `${file} is not usable YAML: ${error instanceof RangeError ? 'it is nested too deeply.' : messageOf(error)}`,
    );
  }
}

/**
 * One walk over a document before it is expanded. The library's own limit counts aliases, and would
 * refuse a hundred nodes that share one list of disks; this one counts what they expand to.
 */
class Survey {
  readonly warnings: Finding[] = [];
  readonly #lines: LineCounter;
  readonly #anchors = new Map<string, number>();
  #aliases = 0;

  constructor(root: unknown, lines: LineCounter) {
    this.#lines = lines;
    if (this.#size(root, '') > maxValues || this.#aliases > maxAliases) {
      throw new Error('its aliases expand without bound, or to millions of values. Write the values out.');
    }
  }

  #size(node: unknown, path: string): number {
    if (isAlias(node)) {
      this.#aliases++;
      return this.#anchors.get(node.source) ?? 1;
    }
    if (!isScalar(node) && !isCollection(node)) return 1;
    // An alias inside its own anchor never ends.
    if (node.anchor) this.#anchors.set(node.anchor, Infinity);
    let size = 1;
    if (isScalar(node)) {
      // A node named 007, or a model named 1e3, is not a number.
      if (typeof node.value === 'number' && String(node.value) !== node.source) node.value = node.source;
      size += Math.floor((node.source?.length ?? 0) / 64);
    } else {
      const keys = new Set<string>();
      for (const [index, item] of node.items.entries())
        size += isPair(item) ? this.#pairSize(item, path, keys) : this.#size(item, `${path}[${index}]`);
    }
    if (node.anchor) this.#anchors.set(node.anchor, size);
    return size;
  }

  #pairSize({ key, value }: { key: unknown; value: unknown }, path: string, keys: Set<string>): number {
    const name = isScalar(key) ? (key.source ?? '') : '';
    const at = path === '' ? name : `${path}.${name}`;
    if (isScalar(key) && keys.has(name) && name !== '<<') {
      const { line } = this.#lines.linePos(key.range?.[0] ?? 0);
      this.warnings.push({
        path: at,
        message: `This key is repeated on line ${line}, and only the last counts. Merge them.`,
      });
    }
    keys.add(name);
    return this.#size(key, at) + this.#size(value, at);
  }
}
