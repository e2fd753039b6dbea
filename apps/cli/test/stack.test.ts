import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { attempt } from '@spirula/runtime/exec';
import { expect, test } from 'vitest';
import { fileWith, root, spirula } from './helpers.ts';

function moduleWith(source: string): string {
  const file = fileWith(source);
  renameSync(file, `${file}.ts`);
  return `${file}.ts`;
}

test.each(['home.yaml', 'two-sites.ts'])('the example %s renders without a cluster or a warning', async (name) => {
  const { code, stdout, stderr } = await spirula('stack', 'render', `examples/stack/${name}`);
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(stdout).toContain('kind: CronJob');
});

test('TypeScript outside any project gives what the same YAML gives', async () => {
  const fields = "{ name: 'a', image: 'ceph:v20', osds: {} }";
  const typed = await spirula(
    'stack',
    'render',
    moduleWith(`import { cluster } from 'spirula/stack'; export default [cluster(${fields})] as object[];`),
  );
  expect(typed.stdout).toContain('kind: OsdCluster');
  expect(await spirula('stack', 'render', fileWith(fields.replace('{', '{ kind: Cluster,')))).toEqual(typed);
});

test.each([
  ['export const parts = [];', /exports no stack/],
  ['export default [', /does not run.*Unexpected token/s],
  ['throw new Error("no luck");', /does not run: no luck/],
  ['export default [];', /no parts/],
])('a module that is no stack is bad input: %s', async (source, cause) => {
  const { code, stderr } = await spirula('stack', 'render', moduleWith(source));
  expect(stderr).toMatch(cause);
  expect(stderr).not.toMatch(/^\s+at /m);
  expect(code).toBe(2);
});

test('a retention rule can be tried on a list of times', async () => {
  const argv = [
    process.execPath,
    join(root, 'apps/cli/src/main.ts'),
    'backup',
    'retention',
    'latest1,days1',
    '--now',
    '2026-06-15T12:00Z',
  ] as const;
  const tryOn = (input: string): ReturnType<typeof attempt> => attempt(argv, { input, env: { TZ: 'UTC' } });
  const times = '2026-06-13\r\n2026-06-14T01:00:00Z\r\n\r\n2026-06-14T04:00+02:00\r\n2026-06-15 08:00\r\n';
  expect((await tryOn(times)).stdout).toBe('2026-06-14T01:00:00Z\n2026-06-15 08:00\n');
  expect(await tryOn('2026-06-13\n2026-02-30\n')).toMatchObject({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining('Line 2'),
  });
});
