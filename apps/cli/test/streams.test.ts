import { appendFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { labels, luksKeyField } from '@spirula/api';
import { describe, expect, test } from 'vitest';
import { apiServer, cephScript, metadataOf, osdCluster, rbdVolume } from './api-server.ts';
import { auditLogOf } from './audit-log.ts';
import { fileWith, inShell, scratch } from './helpers.ts';

/** Makes descriptor 3 a pipe whose reader has already gone. */
const closedPipe = 'exec 3> >(:); wait $!;';
/** As on a disk that fills up: one write is cut short at 1 KiB, and the next fails. */
const smallDisk = "trap '' XFSZ; ulimit -f 1;";
const incomplete = /The output is incomplete.*(ENOSPC|EFBIG)/;

const render = 'spirula stack render examples/stack/home.yaml';

test.each([
  ['stack render on a full disk', `${render} > /dev/full`],
  ['stack render on a disk that fills up', `${smallDisk} ${render} > "$HOME/out"`],
  ['JSON on a disk that fills up', `${smallDisk} ${render} -o json > "$HOME/out"`],
  ['help on a full disk', 'spirula --help > /dev/full'],
])('%s fails', async (_, script) => {
  expect(await inShell(script)).toMatchObject({ code: 1, stderr: expect.stringMatching(incomplete) });
});

test('a full disk under standard error fails the command, which still prints its result', async () => {
  expect(await inShell('spirula import -f examples/rook-cluster.yaml 2> /dev/full')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('kind: OsdCluster'),
  });
});

test('a reader that has gone is no failure, and hides none', async () => {
  expect((await inShell(`${closedPipe} ${render} >&3 2>&3`)).code).toBe(0);
  expect((await inShell(`${closedPipe} spirula plan -f nowhere >&3 2>&3`)).code).toBe(2);
});

test('audit verify passes neither a damaged log nor one whose verdict was lost', async () => {
  const env = await auditLogOf(['one']);
  const verify = async (to: string): Promise<number> =>
    (await inShell(`${closedPipe} spirula audit verify -f "$LOG" --key "$KEY" ${to}`, env)).code;
  expect([await verify('>&3'), await verify('> /dev/full')]).toEqual([0, 1]);
  appendFileSync(join(env.LOG, 'audit.jsonl'), 'forged\n');
  expect([await verify('>&3'), await verify('> /dev/full')]).toEqual([1, 1]);
});

test('status --watch ends with its reader, and fails on a full disk', async () => {
  const { KUBECONFIG } = await apiServer((plural) => (plural === 'osdclusters' ? [osdCluster()] : []));
  expect(await inShell(`${closedPipe} spirula status --watch >&3`, { KUBECONFIG })).toMatchObject({
    code: 0,
    stderr: '',
  });
  expect(await inShell('spirula status --watch -o json > /dev/full', { KUBECONFIG })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(incomplete),
  });
});

test('audit log ends with its reader, even if its input never does', async () => {
  const script = `${closedPipe} spirula audit log -f - >&3 < <(yes "$(head -n 1 "$LOG/audit.jsonl")" 2> /dev/null)`;
  expect(await inShell(script, await auditLogOf(['one']))).toMatchObject({ code: 0, stderr: '' });
});

describe('backup run', () => {
  // The lab runs the real programs. These only note what is saved, and refuse the image "bad".
  const programs = {
    ceph: cephScript,
    rbd: `spec=\${!#}; image=\${spec%@*}; file="$WORK/\${image#*/}"
      case "$1 $2" in
        "ls "* | "trash ls") echo '[]';;
        "snap create") [ "$image" != rbd/bad ] && echo "{\\"name\\": \\"\${spec#*@}\\", \\"size\\": 1}" > "$file";;
        "snap ls") echo "[$(cat "$file" 2> /dev/null)]";;
      esac`,
    restic: `case $2 in
        snapshots) echo '[]';;
        backup) echo "\${!#}" >> "$WORK/saved"
          echo '{"snapshot_id": "0123abcd", "total_bytes_processed": 1, "files_new": 1, "files_changed": 0, "files_unmodified": 0}';;
      esac`,
  };

  test.each([
    ['on a full disk', '> /dev/full', ['a', 'b', 'c'], 1],
    ['with no reader', '>&3', ['a', 'b', 'c'], 0],
    ['with no reader of its progress', '-o json 2>&3', ['a', 'b', 'c'], 0],
    ['with no reader and a volume that fails', '>&3', ['a', 'b', 'bad', 'c'], 1],
  ])('%s saves every volume that it can', async (_, to, names, code) => {
    const { KUBECONFIG } = await apiServer((plural) => (plural === 'persistentvolumes' ? names.map(rbdVolume) : []));
    const WORK = scratch();
    for (const [name, text] of Object.entries(programs))
      writeFileSync(join(WORK, name), `#!/bin/bash\n${text}\n`, { mode: 0o755 });
    const script = `${closedPipe} PATH="$WORK:$PATH" spirula backup run -r "$WORK" --pool rbd --parallel 1 --drills 0 --no-prune ${to}`;
    const result = await inShell(script, { KUBECONFIG, WORK, RESTIC_PASSWORD: 'x' });
    expect(readFileSync(join(WORK, 'saved'), 'utf8').match(/\w+(?=@)/g)).toEqual(['a', 'b', 'c']);
    expect(result.code).toBe(code);
  });
});

test.each(['report', 'keys export --passphrase-file "$PASSPHRASE"'])(
  '%s leaves no part of its file on a disk that fills up',
  async (command) => {
    const key = {
      metadata: { ...metadataOf('spirula-luks.a'), labels: { [labels.cluster]: 'main' } },
      data: { [luksKeyField]: 'a2V5' },
    };
    const { KUBECONFIG } = await apiServer((plural) => ({ osdclusters: [osdCluster()], secrets: [key] })[plural]);
    const env = { KUBECONFIG, OUT: scratch(), PASSPHRASE: fileWith('a long passphrase') };
    expect(await inShell(`trap '' XFSZ; ulimit -f 0; spirula ${command} -f "$OUT/file"`, env)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/could not be written.*EFBIG/),
    });
    expect(readdirSync(env.OUT)).toEqual([]);
  },
);
