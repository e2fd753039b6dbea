import { SpirulaEvent } from '@spirula/bus';
import { Job } from '@spirula/kube';
import { runOnNode } from '@spirula/lab';
import { expect, test } from 'vitest';
import { problemsWith, tour } from '../src/tour.ts';
import { cephCli, kube, kubectl, namespace, osdsOf, spirula, untilReady } from '../src/world.ts';

test('provisions OSDs, then replaces an encrypted one while a client writes', async () => {
  const result = await tour();
  expect(problemsWith(result)).toEqual([]);

  const { id, oldUuid, newUuid } = result;
  await untilReady('main', 6);
  expect((await osdsOf('main')).find((osd) => osd.id === id)).toMatchObject({
    uuid: newUuid,
    encrypted: true,
    state: 'Up',
    in: true,
  });
  expect(JSON.parse(await cephCli('osd', 'metadata', String(id)))).toMatchObject({ hostname: 'n1' });

  const keys = await cephCli('config-key', 'ls');
  expect(keys).toContain(`dm-crypt/osd/${newUuid}/luks`);
  expect(keys).not.toContain(oldUuid);
  const mappings = await runOnNode('n1', ['dmsetup', 'ls']);
  expect(mappings).toContain(newUuid.replaceAll('-', '--'));
  expect(mappings).not.toContain(oldUuid.replaceAll('-', '--'));
  await expect.poll(() => kube.list(Job, namespace), { timeout: 30_000 }).toEqual([]);

  const { stdout } = await spirula('events', '-o', 'json');
  const told = stdout
    .trim()
    .split('\n')
    .map((line) => SpirulaEvent.parse(JSON.parse(line)));
  const phases = told
    .filter(({ type, data }) => type.includes('.operation.') && data.uuid === oldUuid)
    .map(({ type }) => type.split('.').at(-1));
  expect(phases.filter((phase) => phase !== 'verifying')).toEqual([
    'draining',
    'stopping',
    'closing',
    'destroying',
    'ready-for-swap',
    'provisioning',
    'completed',
  ]);
  expect(await kubectl('get', 'events', '--field-selector', 'reason=ReadyForSwap')).toContain(`osd.${id} is destroyed`);
});
