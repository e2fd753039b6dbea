import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Job } from '@spirula/kube';
import { ask, logs, until } from '@spirula/lab';
import { expect, onTestFinished, test } from 'vitest';
import { baseline } from '../src/baseline.ts';
import { cephCli, clusterNamed, kube, namespace } from '../src/world.ts';

interface AuditEntry {
  user: { username: string };
  verb: string;
  requestURI: string;
}

/** The lab's audit policy logs writes only, refused ones included. */
function writesBySpirula(): string[] {
  const lines = readFileSync(join(logs, 'audit.jsonl'), 'utf8').split('\n').slice(0, -1);
  return lines
    .map((line) => JSON.parse(line) as AuditEntry)
    .filter(({ user }) => /^system:serviceaccount:.*:spirula-/.test(user.username))
    .map(({ user, verb, requestURI }) => `${user.username} ${verb} ${requestURI}`);
}

function commandsToCeph(): string[] {
  const lines = readFileSync(join(logs, 'ceph-mon.log'), 'utf8').split('\n');
  return lines.filter((line) => /log_channel\(audit\) log \[INF\].*entity='client\./.test(line));
}

test('writes nothing once everything has settled, not even in a resync', async () => {
  // A PG that it moves is a change, which the status and the budget rightly follow.
  await cephCli('balancer', 'off');
  onTestFinished(async () => {
    await cephCli('balancer', 'on');
  });
  await baseline();
  await until('no Job to be left', async () => (await kube.list(Job, namespace)).length === 0);
  await until('the status to agree with Ceph', async () => {
    const { ceph } = (await clusterNamed('main')).status;
    return ceph?.pgsClean === true && (await cephCli('health')).startsWith(ceph.health);
  });
  // An OSD that an earlier scenario restarted often is reported as flapping for five minutes.
  await until('no trouble to be left', async () => !(await clusterNamed('main')).status.troubles, {
    timeoutMs: 400_000,
  });
  // The health monitor looks at the OSDs every 30 s, and may have a last change to report.
  await sleep(35_000);
  const [writes, commands] = [writesBySpirula(), commandsToCeph()];
  expect(writes.length).toBeGreaterThan(0);
  expect(commands.length).toBeGreaterThan(0);

  await sleep(35_000);
  // A watcher that starts sends a hint for everything.
  await ask({ do: 'stop', name: 'watcher' });
  await ask({ do: 'resume', name: 'watcher' });
  await sleep(35_000);
  expect(writesBySpirula().slice(writes.length)).toEqual([]);
  expect(commandsToCeph().slice(commands.length)).toEqual([]);
});
