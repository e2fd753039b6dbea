import type { Finding } from '@spirula/api';
import { messageOf } from '@spirula/runtime';
import { isAlias, isCollection, isPair, isScalar, Composer, Lexer, LineCounter, Parser } from 'yaml';
import { UsageError } from '../errors.ts';

// The parser keeps every token of a document, at some hundred bytes each. The largest object that Kubernetes can store
// has well under a million tokens.
const maxTokensInDocument = 1_000_000;
const maxTokens = 3_000_000;
const maxExpanded = 2_000_000;
/**
 * Anchors and aliases are limited, because the YAML library finds each alias's anchor by scanning all the anchors and
 * aliases before it.
 */
const maxReferences = 20_000;

const hints: [sign: string, hint: string][] = [
  ['\u00A0', ' The file has no-break spaces, as text copied from a web page can: replace them with spaces.'],
  ['```', ' The file has the ``` lines of a Markdown code block: remove them.'],
  ['{{', ' If it is a template, render it first.'],
];

export interface YamlDocument {
  value: unknown;
  warnings: Finding[];
}

/**
 * Counts the tokens without keeping them, so that a file that would exhaust the memory is refused before it is parsed.
 */
function refuseOversized(text: string): void {
  let [all, inDocument] = [0, 0];
  for (const token of new Lexer().lex(text)) {
    inDocument = token === '---' ? 0 : inDocument + 1;
    if (++all > maxTokens || inDocument > maxTokensInDocument)
      throw new Error('it has too many values. Give a file with only what is needed.');
  }
}

export function parseYaml(text: string, file: string): YamlDocument[] {
  const lines = new LineCounter();
  const survey = new Survey(lines);
  try {
    refuseOversized(text);
    const composer = new Composer({ merge: true, uniqueKeys: false, logLevel: 'error' });
    // Each document's tokens are dropped before the next is parsed.
    return Array.from(composer.compose(new Parser(lines.addNewLine).parse(text)), (document) => {
      const [error] = document.errors;
      if (error) {
        const hint = hints.find(([sign]) => text.includes(sign))?.[1] ?? '';
        throw new Error(`line ${lines.linePos(error.pos[0]).line}: ${error.message}.${hint}`);
      }
      const warnings = survey.check(document.contents);
      return { value: document.toJS({ maxAliasCount: -1 }) as unknown, warnings };
    });
  } catch (error) {
    throw new UsageError(
      `${file} is not usable YAML: ${error instanceof RangeError ? 'it is nested too deeply.' : messageOf(error)}`,
    );
  }
}

/**
 * Walks each document of a file once, before its aliases are expanded. The YAML library's own limit counts aliases, and
 * would refuse a hundred nodes that share one list of disks. This class counts the values that the aliases expand to.
 */
class Survey {
  readonly #lines: LineCounter;
  readonly #anchors = new Map<string, number>();
  #warnings: Finding[] = [];
  #references = 0;
  #expanded = 0;

  constructor(lines: LineCounter) {
    this.#lines = lines;
  }

  check(root: unknown): Finding[] {
    this.#anchors.clear();
    this.#warnings = [];
    this.#size(root, '');
    if (this.#expanded > maxExpanded)
      throw new Error('its aliases expand without bound, or to millions of values. Write the values out.');
    if (this.#references > maxReferences)
      throw new Error(`it has more than ${maxReferences} anchors and aliases. Write the values out.`);
    return this.#warnings;
  }

  #size(node: unknown, path: string): number {
    if (isAlias(node)) {
      const size = this.#anchors.get(node.source) ?? 1;
      this.#references++;
      this.#expanded += size;
      return size;
    }
    if (!isScalar(node) && !isCollection(node)) return 1;
    if (node.anchor) this.#references++;
    // An alias inside its own anchor expands without end.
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
      this.#warnings.push({
        path: at,
        message: `This key is repeated on line ${line}, and only the last counts. Merge them.`,
      });
    }
    keys.add(name);
    return this.#size(key, at) + this.#size(value, at);
  }
}
