import { spawn } from 'node:child_process';
import { OsdOperation } from '@spirula/api';
import { inform } from '@spirula/kube';
import { runOnNode, serviceNames } from '@spirula/lab';
import { expect, onTestFinished, test } from 'vitest';
import { baseline, osdOn, swapDisk } from '../src/baseline.ts';
import { emptyTheBus, kill, pidOf } from '../src/kills.ts';
import { pgsAtStop } from '../src/witness.ts';
import {
  cephOsd,
  destroysOf,
  kube,
  requestReplace,
  untilClean,
  untilOperation,
  untilPhase,
  untilReady,
  untilWaiting,
  withoutRecovery,
} from '../src/world.ts';

test('finishes with one destroy although every service is killed and the bus loses its store', async () => {
  const client = await baseline({ encrypted: true });
  const osd = await osdOn('n1');
  const destroys = destroysOf(osd.id);
  const stopped = pgsAtStop(osd);
  const tap = spawn('spirula', ['events', '--follow', '--cluster', 'main', '--since', '1s']);
  onTestFinished(() => void tap.kill());
  let tapped = '';
  tap.stdout.on('data', (text) => (tapped += String(text)));

  await client.writeDuring(async () => {
    const name = await withoutRecovery(async () => {
      const operation = await requestReplace(osd.id);
      await untilWaiting(operation, 'Recovering');
      await kill(...serviceNames);
      await emptyTheBus();
      return operation;
    });

    await untilOperation(name, 'closing', ({ cryptClose }) => cryptClose !== undefined);
    await kill('crypt-close');
    // Destroying lasts some tens of milliseconds, which only a watch is quick enough for.
    const remover = await pidOf('remover');
    let killedWhileDestroying = false;
    await inform(kube, OsdOperation, {
      name,
      onError: console.error,
      onChange({ status }) {
        if (status.phase !== 'Destroying' || killedWhileDestroying) return;
        process.kill(remover, 'SIGKILL');
        killedWhileDestroying = true;
      },
    });
    await untilPhase(name, 'ReadyForSwap');
    expect(killedWhileDestroying).toBe(true);

    await runOnNode('n1', ['pkill', '-KILL', '-f', 'main.mjs watch']);
    await swapDisk(osd);
    await untilPhase(name, 'Provisioning');
    await kill('provisioner');
    // This time the other services stay up, and must find out by themselves that their consumers are gone.
    await emptyTheBus();
    await untilPhase(name, 'Completed');
    await untilClean();
  });

  expect(destroysOf(osd.id) - destroys).toBe(1);
  expect(await stopped).toEqual([]);
  expect(await cephOsd(osd.id)).toMatchObject({ up: true, in: true, uuid: expect.not.stringContaining(osd.uuid) });
  const { acknowledged, intact } = await client.verify();
  expect(intact).toBe(acknowledged);
  await untilReady('main', 6);
  await expect.poll(() => tapped, { timeout: 30_000 }).toContain('operation.completed');
});
