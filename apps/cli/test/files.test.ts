import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { allErrors } from '@spirula/storage-spec';
import { expect, test } from 'vitest';
import { readDisksFile } from '../src/files/disks-file.ts';
import { readSpecFile, type SpecFile } from '../src/files/spec-file.ts';
import { fileWith, root } from './helpers.ts';

const read = (text: string | Buffer, cluster?: string): Promise<SpecFile> => readSpecFile(fileWith(text), cluster);
const example = (name: string): string => readFileSync(join(root, 'examples', name), 'utf8');

test.each<[string, (text: string) => string | Buffer]>([
  ['a byte order mark', (text) => `\uFEFF${text}`],
  ['CRLF', (text) => text.replaceAll('\n', '\r\n')],
  ['UTF-16 LE', (text) => Buffer.from(`\uFEFF${text}`, 'utf16le')],
  ['UTF-16 BE', (text) => Buffer.from(`\uFEFF${text}`, 'utf16le').swap16()],
])('files saved with %s read the same', async (_, save) => {
  const [spec, disks] = [example('rook-cluster.yaml'), example('lsblk.json')];
  expect((await read(save(spec))).spec).toEqual((await read(spec)).spec);
  expect(await readDisksFile(`a=${fileWith(save(disks))}`)).toEqual(await readDisksFile(`a=${fileWith(disks)}`));
});

const storage = '{useAllNodes: false, useAllDevices: true, nodes: [{name: a}]}';

test.each([
  ['spec', `kind: Namespace\n---\n---\n- a list\n---\nkind: CephCluster\nspec: {storage: ${storage}}`],
  ['items[0].spec', `kind: List\nitems: [{kind: OsdCluster, spec: {storage: ${storage}}}]`],
  ['cephClusterSpec', `cephClusterSpec: {storage: ${storage}}`],
  [
    'spec.values.cephClusterSpec',
    `kind: HelmRelease\nspec: {values: {crds: {}}}\n---\nkind: HelmRelease\nspec: {values: {cephClusterSpec: {storage: ${storage}}}}`,
  ],
])('finds the storage under %s', async (path, text) => {
  expect((await read(text)).settings.storage.nodes.get('a')?.path).toBe(`${path}.storage.nodes[0]`);
});

test("Helm values get the chart's defaults, with a warning", async () => {
  const { settings } = await read('cephClusterSpec: {storage: {useAllDevices: false, nodes: [{name: a}]}}');
  expect(settings.storage.useAllNodes).toBe(true);
  expect(settings.warnings).toContainEqual({
    path: 'cephClusterSpec.storage.useAllNodes',
    message: expect.stringContaining("chart's default"),
  });
});

test('several clusters need a choice', async () => {
  const text = 'kind: CephCluster\nmetadata: {name: a}\n---\nkind: CephCluster\nmetadata: {name: b}';
  await expect(read(text)).rejects.toThrow('a, b. Choose one with --cluster');
  expect((await read(text, 'b')).name).toBe('b');
});

test('anchors, merge keys, a redefined anchor and hundreds of aliases', async () => {
  const nodes = Array.from({ length: 500 }, (_, index) => `    - {<<: *node, name: n${index}}\n`).join('');
  const { settings } = await read(
    `kind: OsdCluster\nx: &node {}\ny: &node {name: none, devices: [{name: sdb}]}\nspec:\n  storage:\n    nodes:\n${nodes}`,
  );
  expect(settings.storage.nodes.get('n499')?.selection.devices?.value).toMatchObject([{ name: 'sdb' }]);
});

test('names that look like numbers stay as written, and a repeated key is warned of', async () => {
  const { settings } = await read(
    'kind: OsdCluster\nspec:\n  storage:\n    nodes: []\n    nodes: [{name: 007}, {name: 1e3}, {name: 12}]',
  );
  expect([...settings.storage.nodes.keys()]).toEqual(['007', '1e3', '12']);
  expect(settings.warnings).toContainEqual({
    path: 'spec.storage.nodes',
    message: expect.stringContaining('repeated on line 5'),
  });
});

const bomb = (link: (alias: string) => string): string =>
  [
    'a0: &a0 {x: x}',
    ...Array.from({ length: 30 }, (_, level) => `a${level + 1}: &a${level + 1} ${link(`*a${level}`)}`),
  ].join('\n');

test.each<[string, string | Buffer, RegExp]>([
  ['an alias bomb', bomb((alias) => `[${alias}, ${alias}, ${alias}]`), /aliases expand/],
  ['a bomb of merge keys', bomb((alias) => `{<<: [${alias}, ${alias}, ${alias}]}`), /aliases expand/],
  ['an alias inside its own anchor', 'spec: &a {storage: *a}', /aliases expand/],
  ['an alias with no anchor', 'spec: *a', /alias/i],
  ['a flat list of 4 MB', `[${'1,'.repeat(2_000_000)}]`, /too many values/],
  ['many documents of 1 MB', `---\n[${'1,'.repeat(300_000)}]\n`.repeat(20), /too many values/],
  [
    'bombs in many documents',
    `${bomb((alias) => `[${alias}, ${alias}]`)
      .split('\n')
      .slice(0, 17)
      .join('\n')}\n---\n`.repeat(9),
    /aliases expand/,
  ],
  ['a flood of anchors', `[${'&a 1,'.repeat(20_001)}]`, /more than 20000 anchors/],
  ['UTF-16 with no mark', Buffer.from('kind: CephCluster', 'utf16le'), /Save it as UTF-8/],
  ['endless nesting', '['.repeat(100_000), /not usable YAML/],
  ['a file over 16 MiB', Buffer.alloc(16 * 2 ** 20 + 1, '#'), /larger than 16 MiB/],
  ['a binary file', Buffer.from([0x7f, 0x45, 0, 1]), /not a text file/],
  ['a Markdown fence', '```yaml\nkind: CephCluster\n```', /Markdown code block/],
  ['a tab', 'spec:\n\tstorage: {}', /line 2/],
  ['a no-break space', 'kind:\u00A0CephCluster\nspec: {}', /no-break spaces/],
  ['an empty file', '', /has no OsdCluster/],
])('refuses %s', async (_, contents, message) => {
  await expect(read(contents)).rejects.toThrow(message);
});

const corpus = process.env.SPIRULA_CORPUS;

test.skipIf(!corpus)('reads real specs and lsblk output without an error (needs SPIRULA_CORPUS)', async () => {
  const specs = await Promise.all(globSync(`${corpus}/clusters/*.yaml`).map((file) => readSpecFile(file)));
  expect(specs.length).toBeGreaterThanOrEqual(16);
  expect(specs.flatMap(({ settings }) => allErrors(settings))).toEqual([]);
  const disks = await Promise.all(
    globSync(`${corpus}/ceph/host/*lsblk.json`).map((file) => readDisksFile(`a=${file}`)),
  );
  expect(disks.map(({ devices }) => devices.some(({ type }) => type === 'lvm'))).toEqual([true, true]);
});
