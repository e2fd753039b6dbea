// Packs the command, installs it outside the checkout, and runs it on the oldest Node that is promised.
import { spawn } from 'node:child_process';
import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { AuditLog } from '@spirula/audit-log';
import { repository } from '@spirula/lab';
import { run, type RunResult } from '@spirula/runtime/exec';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { apiServer, type ApiServer, base64, certificateFor, kubeconfig, listOf, put } from './api-server.ts';
import { eventServer } from './event-server.ts';
import { cephProgram, fromSources, hasTerminals, runIn } from './programs.ts';
import { proxyTo } from './proxies.ts';
import { smallCluster } from './small-cluster.ts';

const read = (file: string): string => readFileSync(join(repository, file), 'utf8');
const Package = z.object({ version: z.string(), engines: z.object({ node: z.string().regex(/^>=\d+\.\d+\.\d+$/) }) });
const { version, engines } = Package.parse(JSON.parse(read('package.json')));
const oldest = engines.node.slice('>='.length);

test('the manual promises the Node that package.json does', () => {
  expect(read('docs/guides/install.md')).toContain(`Node ${oldest} or later`);
});

// The npm registry has that Node for Linux, but not for Apple's processors.
describe.skipIf(process.platform !== 'linux')(`the installed command on Node ${oldest}`, () => {
  let folder: string;
  const path = (): string =>
    [join(folder, 'package/bin'), join(folder, 'node_modules/.bin'), process.env.PATH].join(delimiter);
  const installed = (argv: string[], typed?: string, env = {}): Promise<RunResult> =>
    runIn(folder, argv, { env: { PATH: path(), TERM: 'xterm', ...env }, typed });
  const spirula = (line: string, typed?: string): Promise<RunResult> =>
    installed(['spirula', ...line.split(' ')], typed);

  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), 'spirula-'));
    const npm = (cwd: string, ...args: string[]): Promise<string> =>
      run(['npm', ...args, '--prefer-offline', '--no-audit', '--loglevel=error'], { cwd });
    const node = `node-linux-${process.arch}`;
    await Promise.all([
      npm(folder, 'pack', `${node}@${oldest}`).then(() =>
        run(['tar', 'xf', `${node}-${oldest}.tgz`, 'package/bin/node'], { cwd: folder }),
      ),
      npm(repository, 'pack', '--pack-destination', folder).then(() =>
        npm(folder, 'install', '--prefix', folder, `./spirula-${version}.tgz`),
      ),
    ]);
    cpSync(join(repository, 'examples'), join(folder, 'examples'), { recursive: true });
    return () => rmSync(folder, { recursive: true });
  }, 600_000);

  /** Starts a cluster, which is reached through a SOCKS proxy with the token of an exec plugin. */
  async function useCluster(): Promise<ApiServer> {
    const server = await apiServer(smallCluster());
    const apiVersion = 'client.authentication.k8s.io/v1';
    const credential = JSON.stringify({ apiVersion, kind: 'ExecCredential', status: { token: 'issued' } });
    const user = { exec: { apiVersion, interactiveMode: 'Never', command: 'echo', args: [credential] } };
    const cluster = { 'proxy-url': `socks5://me:secret@${(await proxyTo(server.port, 'socks5')).host}` };
    put(folder, '.kube/config', kubeconfig('prod', server.url, { cluster, user, context: { namespace: 'ns' } }));
    return server;
  }

  test('gives its version, also as a kubectl plugin', async () => {
    expect((await installed(['node', '--version'])).stdout).toBe(`v${oldest}\n`);
    for (const name of ['spirula', 'kubectl-spirula'])
      expect(await installed([name, '--version'])).toEqual({ code: 0, stdout: `${version}\n`, stderr: '' });
  });

  test('can load every part that a command loads on demand', async () => {
    const script = `
      import { readdirSync } from 'node:fs';
      const parts = './node_modules/spirula/dist/cli/';
      await import(parts + 'older-node.mjs');
      for (const file of readdirSync(parts)) if (file !== 'main.mjs') await import(parts + file);`;
    expect(await installed(['node', put(folder, 'load.mjs', script)])).toEqual({ code: 0, stdout: '', stderr: '' });
  });

  test.each([
    'plan -f examples/rook-cluster.yaml --disks node-1=examples/lsblk.json',
    'import -f examples/rook-cluster.yaml',
    'stack render examples/stack/home.yaml',
    'stack render examples/stack/two-sites.ts',
    'status -o json',
    'disks',
    'why osd.3',
    'remove osd.3 --yes -o json',
  ])('"%s" prints what the sources print on Node 24', async (line) => {
    await useCluster();
    const result = await spirula(line);
    expect(result.code, `It said: ${result.stderr}`).toBe(0);
    expect(result.stdout).toBe((await runIn(folder, [...fromSources, ...line.split(' ')])).stdout);
  });

  test('"spirula/stack" can be imported by a program of the user\'s', async () => {
    const script = "import { cluster } from 'spirula/stack'; console.log(cluster({ name: 'a' }).kind);";
    expect(await installed(['node', put(folder, 'own.mjs', script)])).toEqual({
      code: 0,
      stdout: 'Cluster\n',
      stderr: '',
    });
  });

  test.skipIf(!hasTerminals)('asks on a terminal, and replaces a disk', async () => {
    const { asked } = await useCluster();
    const { code, stdout } = await spirula('replace osd.3', 'y\n');
    expect({ code, stdout }).toEqual({ code: 0, stdout: expect.stringContaining('Replace osd.3? [y/N]') });
    expect(asked.find(({ body }) => body.includes('"Replace"'))?.identity).toEqual(['authorization: Bearer issued']);
  });

  test.skipIf(!hasTerminals).each([
    ['Ctrl-C', '\u0003'],
    ['Ctrl-D', '\u0004'],
  ])('takes %s at its question for a no', async (_, key) => {
    await useCluster();
    const script = ['--quiet', '--return', '--command', 'spirula replace osd.3', '/dev/null'];
    const child = spawn('script', script, { env: { PATH: path(), HOME: folder } });
    onTestFinished(() => void child.kill());
    let screen = '';
    child.stdout.on('data', (chunk: Buffer) => (screen += chunk.toString()));
    await expect.poll(() => screen, { timeout: 30_000 }).toContain('[y/N]');
    child.stdin.write(key);
    expect((await once(child, 'close'))[0]).toBe(1);
    expect(screen).toContain('Nothing was changed.');
  });

  test('trusts an authority that is not a root', async () => {
    const issuer = await certificateFor('issuer', await certificateFor('root'));
    const { url } = await apiServer(smallCluster(), 'https', await certificateFor('server', issuer));
    put(
      folder,
      '.kube/config',
      kubeconfig('prod', url, { cluster: { 'certificate-authority-data': base64(issuer.cert) } }),
    );
    expect(await spirula('status')).toMatchObject({ code: 0, stderr: '' });
  });

  test('prints events from NATS, each on one line', async () => {
    const env = await eventServer(folder, ['one', 'two\nlines']);
    expect(await installed(['spirula', 'events'], undefined, env)).toEqual({
      code: 0,
      stdout: expect.stringMatching(/^.* one\n.* two\\nlines\n$/),
      stderr: '',
    });
  });

  // This Node's write streams take a short write for a whole one, which those of later Nodes do not.
  test('saves no layer of a backup that a full scratch disk has cut short', async () => {
    const metadata = { name: 'a', uid: 'a', resourceVersion: '1', creationTimestamp: '2026-01-01T00:00:00Z' };
    const volumeAttributes = { clusterID: 'default', pool: 'rbd', imageName: 'a' };
    const csi = { driver: 'rbd.csi.ceph.com', volumeHandle: 'a', volumeAttributes };
    const volume = {
      metadata,
      spec: { claimRef: { ...metadata, namespace: 'apps' }, csi },
      status: { phase: 'Bound' },
    };
    // It may not use Leases, as under the RBAC of release 0.1.0.
    const { url } = await apiServer(({ path: asked }) => {
      if (asked.includes('/leases')) return 403;
      return asked.endsWith('/persistentvolumes') ? listOf(volume) : 404;
    });
    put(folder, '.kube/config', kubeconfig('prod', url));
    put(folder, 'package/bin/ceph', cephProgram);
    // These stand in for rbd and restic. The image's changes are 3000 bytes, and the repository lists its last backup.
    put(
      folder,
      'package/bin/rbd',
      `#!/bin/bash
      case "$1 $2" in
        "snap create") spec=\${!#}; echo "{\\"name\\": \\"\${spec#*@}\\", \\"size\\": 1}" >> snapshots;;
        "snap ls") echo "[$(paste -sd, snapshots)]";;
        ls*) echo '["a"]';;
        "trash ls") echo [];;
        export-diff*) head -c 3000 /dev/zero;;
      esac`,
    );
    put(
      folder,
      'package/bin/restic',
      `#!/bin/bash
      summary='"files_new": 1, "files_changed": 0, "files_unmodified": 0, "total_bytes_processed": 1'
      case $2 in
        snapshots) echo "[$(cat backup 2> /dev/null)]";;
        cat) echo '{"nodes": [{"size": 1, "mtime": 0}]}';;
        backup)
          [ -e 000001.diff ] && touch ~/layer-saved
          tags=$(printf '%s\\n' "$@" | sed -n 's/^--tag=\\(.*\\)/"\\1"/p' | paste -sd,)
          echo "{\\"id\\": \\"1\\", \\"time\\": \\"2020-01-01\\", \\"tags\\": [$tags], \\"summary\\": {$summary}}" > backup
          echo "{\\"snapshot_id\\": \\"1\\", $summary}";;
      esac`,
    );
    const backUp = (limits: string): Promise<RunResult> =>
      installed([
        'bash',
        '--norc',
        '-c',
        `${limits} RESTIC_PASSWORD=x spirula backup run -r repository --pool rbd --no-prune --drills 0`,
      ]);
    expect(await backUp('')).toMatchObject({ code: 0, stderr: expect.stringContaining('may not use Leases') });
    expect(await backUp("trap '' XFSZ; ulimit -f 1;")).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/FAILED.*EFBIG/),
    });
    expect(existsSync(join(folder, 'layer-saved'))).toBe(false);
  });

  test('saves and restores keys, and writes a report', async () => {
    const { asked } = await useCluster();
    put(folder, 'passphrase', 'long enough to be taken');
    for (const verb of ['export', 'import'])
      expect(await spirula(`keys ${verb} -f keys.age --passphrase-file passphrase`)).toMatchObject({
        code: 0,
        stderr: '',
      });
    expect(asked.at(-1)?.body).toContain('a key');
    expect(await spirula('report -f report.tar.gz')).toMatchObject({ code: 0, stderr: '' });
    expect(await run(['tar', 'tf', join(folder, 'report.tar.gz')])).toContain('osdnodes.json');
  });

  test('verifies an audit log', async () => {
    const { publicKey, privateKey } = generateKeyPairSync('ed25519');
    mkdirSync(join(folder, 'log'));
    await using log = await AuditLog.open(join(folder, 'log'), privateKey);
    await log.append([{ type: 'event', stream: 'a', seq: 1, event: {} }]);
    put(folder, 'public.pem', publicKey.export({ type: 'spki', format: 'pem' }).toString());
    expect(await spirula('audit verify -f log --key public.pem')).toMatchObject({ code: 0, stderr: '' });
  });

  test('serves the page, and watches the cluster for it', async () => {
    const { asked } = await useCluster();
    const child = spawn('spirula', ['ui', '-o', 'json'], { env: { PATH: path(), HOME: folder } });
    onTestFinished(() => void child.kill());
    const [printed] = (await once(child.stdout, 'data')) as [Buffer];
    const { url } = z.object({ url: z.string() }).parse(JSON.parse(printed.toString()));
    expect(await (await fetch(url)).text()).toContain('n1');
    await expect.poll(() => asked.some(({ query }) => query.has('watch')), { timeout: 30_000 }).toBe(true);
  });
});
