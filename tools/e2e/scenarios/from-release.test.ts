import { generateKeyPairSync } from 'node:crypto';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { OsdOperation } from '@spirula/api';
import { addVolume, ask, deploy, repository, state } from '@spirula/lab';
import { run } from '@spirula/runtime/exec';
import { expect, test } from 'vitest';
import { fillPool, osdOn, serialOf, swapDisk } from '../src/baseline.ts';
import { plug } from '../src/disks.ts';
import { releasedCheckout } from '../src/packages.ts';
import {
  boots,
  cephOsd,
  changeMain,
  kube,
  kubectl,
  must,
  namespace,
  osdNode,
  osdsOf,
  succeed,
  untilClean,
  untilPhase,
  untilReady,
  untilUpdate,
} from '../src/world.ts';

// Everything here is made by the last release, with its own services, agent and command, and then taken over by this checkout.

const audit = join(state, 'audit');
const [privateKeyFile, publicKeyFile] = [join(audit, 'key.pem'), join(audit, 'key.pub')];
const log = join(audit, 'log');

const releasedCommand = (...args: string[]): Promise<string> =>
  run(['node', join(releasedCheckout, 'apps/cli/src/main.ts'), ...args], { timeoutMs: 600_000 });

async function install(checkout: string): Promise<void> {
  await deploy([], checkout);
  const env = {
    SPIRULA_NATS_URL: process.env.SPIRULA_NATS_URL ?? '',
    SPIRULA_AUDIT_FOLDER: log,
    SPIRULA_AUDIT_KEY: privateKeyFile,
  };
  await ask({ do: 'start', name: 'audit', argv: ['node', join(checkout, 'apps/audit/src/main.ts')], env });
}

test(
  'an upgrade from the last release restarts no OSD, and finishes the replacement that was waiting for its disk',
  { timeout: 1_200_000 },
  async () => {
    const { privateKey, publicKey } = generateKeyPairSync('ed25519');
    await mkdir(log, { recursive: true });
    await writeFile(privateKeyFile, privateKey.export({ type: 'pkcs8', format: 'pem' }));
    await writeFile(publicKeyFile, publicKey.export({ type: 'spki', format: 'pem' }));
    await install(releasedCheckout);

    // n1 has two encrypted OSDs, n2 two plain ones, and n3 one on a disk and one of a device set.
    for (const node of ['n1', 'n1', 'n2', 'n2', 'n3']) await plug(node);
    await addVolume('n3', 'v0', 'data', 6);
    await kubectl('apply', '-f', join(releasedCheckout, 'examples/lab.yaml'));
    const claim = { storageClassName: 'data', volumeMode: 'Block', resources: { requests: { storage: '6Gi' } } };
    const set = { name: 'set', count: 1, volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claim }] };
    await changeMain({ storage: { storageClassDeviceSets: [set] } });
    await untilReady('main', 6);
    const client = await fillPool(50);
    const [removed, replaced] = [await osdOn('n2'), await osdOn('n1')];
    await releasedCommand('remove', `osd.${removed.id}`, '--yes');
    await releasedCommand('replace', `osd.${replaced.id}`, '--yes', '--wait=swap');
    await untilClean();
    const waiting = (await kube.list(OsdOperation, namespace)).find(({ status }) => status.phase === 'ReadyForSwap');
    const { name } = must(waiting, 'replacement that waits').metadata;
    const before = await boots();

    await install(repository);
    // A change to the spec shows when the new provisioner has compared every OSD with it.
    await changeMain({ policy: { wavePauseSeconds: 1 } });
    await untilUpdate('UpToDate');
    const serial = await swapDisk(replaced);
    await untilPhase(name, 'Completed');
    await untilReady('main', 5);
    await untilClean();

    const after = await boots();
    expect([...after.keys()].filter((id) => after.get(id) !== before.get(id))).toEqual([replaced.id]);
    expect(await cephOsd(replaced.id)).toMatchObject({ up: true, in: true });
    expect((await osdsOf('main')).find(({ id }) => id === replaced.id)).toMatchObject({
      encrypted: true,
      disk: { serial },
    });
    const { retired, osds } = (await osdNode('main', 'n2')).status;
    expect([retired?.map((disk) => disk.serial), osds?.length]).toEqual([[serialOf(removed)], 1]);
    expect(await client.verify()).toEqual({ acknowledged: 50, intact: 50 });

    // One chain of signatures holds what both releases have done.
    await expect
      .poll(() => succeed('audit', 'log', '-f', log, '--operation', name))
      .toMatch(/is destroyed[^]*is up and in/);
    await succeed('audit', 'verify', '-f', log, '--key', publicKeyFile);
  },
);
