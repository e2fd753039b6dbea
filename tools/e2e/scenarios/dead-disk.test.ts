import { labels, notEnded, OsdOperation } from '@spirula/api';
import { failDisk, until } from '@spirula/lab';
import { expect, test } from 'vitest';
import { baseline, osdOn, serialOf, swapDisk } from '../src/baseline.ts';
import { sound, underLoad } from '../src/leftovers.ts';
import { follow } from '../src/runbook.ts';
import { cephOsd, kube, namespace, osdNode, osdsOf, succeed, untilReady, untilWaiting } from '../src/world.ts';

test('an encrypted disk is failed, pulled and replaced with no command, and one approval brings its id back', async () => {
  const client = await baseline({ encrypted: true });
  const osd = await osdOn('n1');
  let serial = '';
  const outcome = await underLoad(client, async () => {
    await failDisk(serialOf(osd));
    serial = await swapDisk(osd);
    const proposal = await until('a proposal', async () =>
      (await kube.list(OsdOperation, namespace)).find(({ spec }) => spec.proposed),
    );
    await untilWaiting(proposal.metadata.name, 'AwaitingApproval');
    const { disks } = (await osdNode('main', 'n1')).status;
    expect(disks?.find((disk) => disk.serial === serial)).toMatchObject({ use: 'skip', heldFor: [osd.id] });
    expect(await succeed('status')).toContain('Stalled (DiskHeld)');
    expect(await cephOsd(osd.id)).toMatchObject({ uuid: osd.uuid, in: true });
    await follow('swapped already', { 'osd.3': `osd.${osd.id}` }, '--yes');
  });
  expect(outcome).toEqual(sound);
  await untilReady('main', 6);
  expect((await osdsOf('main')).find(({ id }) => id === osd.id)).toMatchObject({ disk: { serial }, encrypted: true });
  const ended = { [labels.ended]: 'Completed', [labels.action]: 'Replace' };
  await expect.poll(() => kube.list(OsdOperation, namespace, ended)).toHaveLength(1);
  expect(await kube.list(OsdOperation, namespace, notEnded)).toEqual([]);
});
