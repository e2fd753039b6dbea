import { deploymentName } from '@spirula/api';
import { until } from '@spirula/lab';
import { expect, test } from 'vitest';
import { bothPools, osdOn, swapDisk } from '../src/baseline.ts';
import { sound, underLoad } from '../src/leftovers.ts';
import { cephOsd, deploymentOf, kubectl, withoutRecovery } from '../src/world.ts';

test("Rook's annotation is ignored with a wrong value, can be withdrawn, and is answered with ready-for-swap", async () => {
  const client = await bothPools();
  const osd = await osdOn('n3');
  const { id, uuid } = osd;
  const annotate = (change: string): Promise<string> =>
    kubectl('annotate', '--overwrite', 'deployment', deploymentName('main', id), `osd.rook.io/replace${change}`);
  const answer = async (name: string): Promise<string | undefined> =>
    (await deploymentOf('main', id)).metadata.annotations[`osd.rook.io/replace-${name}`];

  const outcome = await underLoad(client, async () => {
    await annotate(`=yes-really-replace-osd-${id + 1}`);
    await expect
      .poll(() => kubectl('get', 'events', '--field-selector', 'reason=RequestIgnored'), { timeout: 30_000 })
      .toContain(`is not yes-really-replace-osd-${id}`);
    expect(await cephOsd(id)).toMatchObject({ in: true });

    await withoutRecovery(async () => {
      await annotate(`=yes-really-replace-osd-${id}`);
      await until('it to be out', async () => !(await cephOsd(id)).in);
      expect(await answer('in-progress')).toBe('true');
      await annotate('-');
      await until('it to be let go', async () => (await answer('in-progress')) === undefined);
      expect(await cephOsd(id)).toMatchObject({ uuid, up: true, in: true });
    });

    await annotate(`=yes-really-replace-osd-${id}`);
    expect(await until('the answer', () => answer('ready-for-swap'))).toBe('true');
    expect(await cephOsd(id)).toMatchObject({ destroyed: true });
    await swapDisk(osd);
    await until('it to be back', async () => (await cephOsd(id)).up && (await cephOsd(id)).in);
  });
  expect(outcome).toEqual(sound);
  expect((await cephOsd(id)).uuid).not.toBe(uuid);
});
