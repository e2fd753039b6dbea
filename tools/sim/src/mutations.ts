import { globSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import ts from 'typescript';
import type { Patch } from './hooks.ts';

// The product marks each guard with a comment such as "// Guard: the budget closes." A mutation finds the code after that
// comment by its syntax and names nothing in it, so it still applies when the code is renamed or moved.

/** What takes the marked code's place. "swap" exchanges an operand with the next one, and "" removes a statement. */
export type Replacement = 'true' | 'false' | 'undefined' | '[]' | 'new Set()' | '1' | 'swap' | '';

const repository = resolve(import.meta.dirname, '../../..');
const marker = /\/\/ Guard: (.*)\.\n/g;

interface Mark {
  name: string;
  file: string;
  text: string;
  /** Where the comment begins. */
  at: number;
}

export function marks(): Mark[] {
  return globSync('{apps,libs}/*/src/**/*.ts', { cwd: repository }).flatMap((file) => {
    const text = readFileSync(join(repository, file), 'utf8');
    return [...text.matchAll(marker)].map(({ 1: name = '', index }) => ({ name, file, text, at: index }));
  });
}

/** The outermost node that the comment stands directly before. */
function nodeAfter(parent: ts.Node, at: number): ts.Node | undefined {
  return parent.forEachChild((node) => {
    if (node.pos > at || node.end <= at) return undefined;
    return node.getStart() > at ? node : nodeAfter(node, at);
  });
}

/** Of an if statement it is the condition, and of a variable or a property it is the value. */
function partOf(node: ts.Node): ts.Node {
  if (ts.isIfStatement(node)) return node.expression;
  if (ts.isVariableStatement(node)) return node.declarationList.declarations[0]?.initializer ?? node;
  return ts.isPropertyAssignment(node) ? node.initializer : node;
}

function patchAt({ name, file, text, at }: Mark, replacement: Replacement): Patch {
  const marked = nodeAfter(ts.createSourceFile(file, text, ts.ScriptTarget.Latest, true), at);
  if (!marked) throw new Error(`No code follows the guard "${name}" in ${file}`);
  const node = partOf(marked);
  const before = text.slice(at, node.getStart());
  if (replacement !== 'swap') return [`/${file}`, text.slice(at, node.end), before + replacement];
  const chain = node.parent.parent;
  if (!ts.isBinaryExpression(chain)) throw new Error(`No operand follows the guard "${name}" in ${file}`);
  const swapped = `${chain.right.getText()} ${chain.operatorToken.getText()} ${node.getText()}`;
  return [`/${file}`, text.slice(at, chain.end), before + swapped];
}

/** The edits that take a guard out of the product's source as it is loaded. */
export function patchesFor(name: string, replacement: Replacement): Patch[] {
  const own = marks().filter((mark) => mark.name === name);
  if (own.length === 0) throw new Error(`No comment in the product marks the guard "${name}"`);
  return own.map((mark) => patchAt(mark, replacement));
}
