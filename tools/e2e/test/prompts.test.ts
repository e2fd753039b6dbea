import { delimiter } from 'node:path';
import { metadata } from '@spirula/api/fixtures';
import type { RunResult } from '@spirula/runtime/exec';
import { expect, test } from 'vitest';
import { apiServer, type ApiServer, kubeconfig, listOf, put, scratch } from './api-server.ts';
import { cephProgram, fromSources, hasTerminals, runIn } from './programs.ts';
import { smallCluster } from './small-cluster.ts';

/** Runs the command with KUBECONFIG=staging:prod. */
async function run(line: string, typed?: string): Promise<RunResult & Record<'staging' | 'prod', ApiServer>> {
  const folder = scratch();
  const servers = { staging: await apiServer(smallCluster()), prod: await apiServer(smallCluster()) };
  const KUBECONFIG = Object.entries(servers)
    .map(([name, { url }]) => put(folder, name, kubeconfig(name, url, { context: { namespace: 'ns' } })))
    .join(delimiter);
  return { ...servers, ...(await runIn(folder, [...fromSources, ...line.split(' ')], { env: { KUBECONFIG }, typed })) };
}

/** Forecasts and previews change nothing, and are deleted again. */
const changesTo = ({ asked }: ApiServer): unknown[] =>
  asked.filter(
    ({ method, path, body }) => /POST|PATCH/.test(method) && !/forecast-|preview-|reviews/.test(path + body),
  );

const commands = [
  ['replace osd.3', 'Replace osd.3?'],
  ['remove osd.3', 'Remove osd.3?'],
  ['approve proposal', 'Replace osd.4?'],
  ['release --node n1', 'Release the OSDs of the node n1?'],
  ['reschedule deployment/a --to worker --name move --wait none', 'Move the workloads of move?'],
  ['node evacuate n1', 'Fence n1 until it has rebooted?'],
];

test.each(commands)('"%s --yes" goes to the first file\'s context alone, and names it', async (line, question) => {
  const { stderr, staging, prod } = await run(`${line} --yes`);
  expect(stderr).toContain(`Context staging (${staging.url}): ${question} Yes, by --yes.\n`);
  expect(changesTo(staging)).toHaveLength(1);
  expect(prod.asked).toEqual([]);
});

test.skipIf(!hasTerminals).each(commands)('"%s" names the context in its prompt', async (line, question) => {
  const { code, stdout, prod } = await run(`${line} --context prod`, 'n\n');
  expect(stdout).toContain(`Context prod (${prod.url}): ${question} [y/N]`);
  expect([code, changesTo(prod)]).toEqual([1, []]);
});

test.each(['--context prod', '--context=prod', '--context = prod', '--kubeconfig prod'])(
  'completion after "%s" offers the OSDs of that cluster',
  async (flag) => {
    const { stdout, staging } = await run(`complete -- ${flag} replace osd`);
    expect([stdout, staging.asked]).toEqual(['osd.3\n', []]);
  },
);

test.skipIf(!hasTerminals)('"backup prune" names the repository in its prompt', async () => {
  const folder = scratch();
  const facts = 'spirula format=1 fsid=c0ffee claim=a/b uid=b image=rbd/b snapshot=s size=1 layers=1';
  const tags = `${facts} storageClass= volumeMode= accessModes= fsType= encrypted=`.split(' ');
  const summary = { files_new: 1, files_changed: 0, files_unmodified: 0, total_bytes_processed: 1 };
  const backups = ['2020', '2021'].map((id) => ({ id, time: `${id}-01-01`, tags, summary }));
  put(folder, 'restic', `#!/bin/sh\necho '${JSON.stringify(backups)}'`);
  const env = { PATH: `${folder}${delimiter}${process.env.PATH}`, RESTIC_REPOSITORY: folder, RESTIC_PASSWORD: 'x' };
  const { stdout } = await runIn(folder, [...fromSources, 'backup', 'prune', '--keep', 'latest1'], {
    env,
    typed: 'n\n',
  });
  expect(stdout).toContain(`Repository ${folder}: Delete 1 backup for good? [y/N]`);
});

test('a backup takes its Ceph key from the cluster whose volumes it saves, though the kubeconfig changes', async () => {
  const folder = scratch();
  const secret = { metadata: metadata('ceph'), data: { userID: btoa('backup'), userKey: btoa('key') } };
  const { url } = await apiServer(({ path }) => (path.endsWith('/secrets/ceph') ? secret : listOf()));
  put(folder, 'config', kubeconfig('prod', url));
  put(folder, 'rbd', '#!/bin/sh\necho []');
  put(folder, 'ceph', cephProgram);
  const env = { PATH: `${folder}${delimiter}${process.env.PATH}`, RESTIC_REPOSITORY: folder, RESTIC_PASSWORD: 'x' };
  // A pipe is empty when it is read for the second time.
  const script = '"$@" backup run --pool rbd --ceph-secret ceph --monitors mon --dry-run --kubeconfig <(cat config)';
  expect(await runIn(folder, ['bash', '--norc', '-c', script, 'bash', ...fromSources], { env })).toMatchObject({
    code: 0,
  });
});
