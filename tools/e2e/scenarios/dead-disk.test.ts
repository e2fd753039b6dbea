import { failDisk, plugDisk, pullDisk, until } from '@spirula/lab';
import { expect, test } from 'vitest';
import { baseline, newSerial, osdOn, serialOf } from '../src/baseline.ts';
import {
  cephOsd,
  osdsOf,
  requestReplace,
  spirula,
  untilClean,
  untilPhase,
  untilReady,
  untilWaiting,
  withoutRecovery,
} from '../src/world.ts';

test('replaces an encrypted disk that died, although it was swapped before the drain ended', async () => {
  const client = await baseline({ encrypted: true });
  const osd = await osdOn('n1');
  const serial = newSerial();
  await client.writeDuring(async () => {
    await failDisk(serialOf(osd));
    await until('its OSD to go down', async () => !(await cephOsd(osd.id)).up);
    await expect
      .poll(async () => (await spirula('why', `osd.${osd.id}`)).stdout, { timeout: 30_000 })
      .toContain(`spirula replace osd.${osd.id}`);

    const name = await withoutRecovery(async () => {
      const operation = await requestReplace(osd.id);
      await untilWaiting(operation, 'Recovering');
      await pullDisk(serialOf(osd));
      await plugDisk('n1', serial);
      await expect
        .poll(async () => (await spirula('disks', 'n1')).stdout, { timeout: 30_000 })
        .toContain(`it is kept for osd.${osd.id}`);
      return operation;
    });
    await untilPhase(name, 'Completed');
    await untilClean();
  });

  await untilReady('main', 6);
  expect((await osdsOf('main')).find(({ id }) => id === osd.id)).toMatchObject({ disk: { serial }, encrypted: true });
  const { acknowledged, intact } = await client.verify();
  expect(intact).toBe(acknowledged);
});
