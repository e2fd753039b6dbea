import { existsSync, globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { definitions, OsdClusterSpec } from '@spirula/api';
import { allErrors, dig, isMap, readSettings } from '@spirula/storage-spec';
import { slug } from 'github-slugger';
import { marked, type Token } from 'marked';
import { parse } from 'shell-quote';
import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { examplesOf } from '../src/program/examples.ts';
import { createProgram } from '../src/program/program.ts';
import { generatedFiles } from '../src/program/reference.ts';
import { commandsUnder } from '../src/program/tree.ts';
import { root } from './helpers.ts';

const read = (path: string): string => readFileSync(join(root, path), 'utf8');
const pages = ['README.md', ...globSync('docs/**/*.md', { cwd: root }).toSorted()];

function tokensOf<Type extends Token['type']>(page: string, ...types: Type[]): Extract<Token, { type: Type }>[] {
  const found: Token[] = [];
  void marked.walkTokens(marked.lexer(read(page)), (token) => void found.push(token));
  return found.filter((token): token is Extract<Token, { type: Type }> => types.some((type) => type === token.type));
}

/** What the parser says of a command line, with no action run. A mention may leave out what is required. */
async function complaintAbout(line: string, isMention: boolean): Promise<string | undefined> {
  const program = createProgram();
  for (const { command } of [{ command: program }, ...commandsUnder(program)]) {
    command.configureOutput({ writeOut() {}, writeErr() {} });
    if (command.commands.length === 0 || command.registeredArguments.length > 0) command.action(() => {});
    for (const option of isMention ? command.options : []) option.makeOptionMandatory(false);
  }
  const parts = parse(line, (name) => name);
  const end = parts.findIndex((part) => typeof part !== 'string');
  const words = parts.slice(1, end < 0 ? undefined : end) as string[];
  return program.parseAsync(words, { from: 'user' }).then(
    () => undefined,
    ({ code, message }: { code: string; message: string }) =>
      /help/.test(code) || (isMention && /missing|Missing/.test(code)) ? undefined : `${line}: ${message}`,
  );
}

async function complaints(lines: string[], isMention = false): Promise<string[]> {
  return (await Promise.all(lines.map((line) => complaintAbout(line, isMention)))).filter(
    (complaint) => complaint !== undefined,
  );
}

const shellLines = (page: string): string[] =>
  tokensOf(page, 'code')
    .filter(({ lang }) => lang === 'sh' || lang === 'console')
    .flatMap(({ text, lang }) =>
      text
        .replaceAll('\\\n', '')
        .split('\n')
        .filter((line) => lang === 'sh' || line.startsWith('$ ')),
    )
    .map((line) => line.replace(/^(\$ )?(npx )?/, ''));

test.each(Object.entries(generatedFiles()))('%s is what "npm run generate" writes', (path, text) => {
  expect(read(path)).toBe(text);
});

test('every command has an example that parses', async () => {
  const all = commandsUnder(createProgram()).map(({ words }) => words);
  expect(all.filter((words) => examplesOf(words).length === 0)).toEqual([]);
  expect(await complaints(all.flatMap(examplesOf))).toEqual([]);
  expect(await complaints(['spirula replace osd.3 --yse', 'spirula why', 'spirula backup lst'])).toHaveLength(3);
});

test.each(pages)("%s: Spirula's commands parse, and the scripts and files that others name exist", async (page) => {
  const [lines, spans] = [
    shellLines(page),
    page.endsWith('commands.md') ? [] : tokensOf(page, 'codespan').map(({ text }) => text.replaceAll(/\s+/g, ' ')),
  ];
  const own = (some: string[]): string[] => some.filter((line) => line.startsWith('spirula '));
  expect([...(await complaints(own(lines))), ...(await complaints(own(spans), true))]).toEqual([]);

  const all = [...lines, ...spans].join('\n');
  const { scripts } = JSON.parse(read('package.json')) as { scripts: object };
  expect(
    [...all.matchAll(/npm run (?:-s )?([\w:]+)/g)].map(([, name = '']) => name).filter((name) => !(name in scripts)),
  ).toEqual([]);
  expect(
    [...all.matchAll(/(?<![\w/.-])(?:apps|libs|infra|tools|examples|docs)\/[\w./-]+/g)]
      .map(([path]) => path)
      .filter((path) => !/[A-Z]{4}/.test(path) && !existsSync(join(root, path))),
  ).toEqual([]);
});

test.each(pages)('%s: every manifest is valid', (page) => {
  const problemsOf = (value: unknown): unknown[] => {
    const kind = dig(value, 'kind');
    const definition = definitions.find((one) => one.kind.kind === kind);
    if (kind !== undefined && !definition) return [`no schema for ${JSON.stringify(kind)}`];
    const given = dig(value, 'spec') ?? value;
    if (definition && definition.spec !== OsdClusterSpec) {
      const parsed = definition.spec.safeParse(given);
      return parsed.success
        ? Object.keys(given as object).filter((key) => !(key in (parsed.data as object)))
        : parsed.error.issues;
    }
    // Without a kind, it is a part of an OsdCluster's spec.
    const spec = OsdClusterSpec.parse({
      ceph: { rookCluster: 'rook-ceph' },
      storage: { useAllNodes: true, useAllDevices: true },
      ...(isMap(given) && given),
    });
    const settings = readSettings(spec);
    return [...allErrors(settings), ...settings.warnings];
  };
  const documents = tokensOf(page, 'code')
    .filter(({ lang }) => lang === 'yaml')
    .flatMap(({ text }) => [...parseAllDocuments(text)]);
  expect(documents.flatMap((document) => [...document.errors, ...problemsOf(document.toJS())])).toEqual([]);
});

test.each(pages)('%s: every link within the project leads somewhere', (page) => {
  const isBroken = (href: string): boolean => {
    const [file = '', anchor] = href.split('#');
    const target = file === '' ? page : join(dirname(page), file);
    return (
      !existsSync(join(root, target)) ||
      (anchor !== undefined && !tokensOf(target, 'heading').some(({ text }) => slug(text) === anchor))
    );
  };
  expect(
    tokensOf(page, 'link', 'image')
      .map(({ href }) => href)
      .filter((href) => !href.startsWith('https://') && isBroken(href)),
  ).toEqual([]);
});

test('the README leads to every page', () => {
  expect(pages.slice(1).filter((page) => !read('README.md').includes(`](${page})`))).toEqual([]);
});
