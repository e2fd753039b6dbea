import { join } from 'node:path';
import { helmUpgrade, installRookObjects, loadChartImages, loadImageOf, saveValues, until } from '@spirula/lab';
import { run } from '@spirula/runtime/exec';
import { expect, test } from 'vitest';
import { osdNodesOf, smallBaseline, osdOn } from '../src/baseline.ts';
import { releasedCheckout } from '../src/packages.ts';
import { copyAuditLog, system } from '../src/pods.ts';
import { boots, kubectl, succeed, untilReady } from '../src/world.ts';

const osdPods = (): Promise<string> => kubectl('get', 'pods', '-l=app=spirula-osd', '-o=jsonpath={..metadata.uid}');
const secrets = async (): Promise<object[]> => {
  const names = ['spirula-nats-users', 'spirula-nats-tls', 'spirula-audit-key'];
  const { items } = JSON.parse(await system('get', 'secrets', ...names, '-o=json')) as { items: { data: object }[] };
  return items.map(({ data }) => data);
};

test("an upgrade from the last release's chart restarts no OSD, and keeps its Secrets and its audit log", async () => {
  await run(['node', join(releasedCheckout, 'infra/image/src/tree.ts')]);
  const released = await loadImageOf(join(releasedCheckout, 'dist/image'));
  const [images] = await Promise.all([loadChartImages('folders'), installRookObjects()]);
  const values = { storage: { className: 'folders' } };
  await saveValues({ ...images, spirula: { image: released } }, values);
  await helmUpgrade({}, join(releasedCheckout, 'infra/chart'));
  const client = await smallBaseline(osdNodesOf.newChart);
  const before = { boots: await boots(), pods: await osdPods(), secrets: await secrets() };
  const earlier = await copyAuditLog();
  expect(earlier.events.length).toBeGreaterThan(0);

  await saveValues(images, values);
  // The second upgrade is the first in which the chart no longer renders the Secrets.
  await helmUpgrade();
  await helmUpgrade();
  await untilReady('main', osdNodesOf.newChart.length);
  // The new remover's decisions reach the log over the new NATS.
  await succeed('replace', `osd.${(await osdOn('n1')).id}`, '--dry-run');
  await client.write(5);
  expect({ boots: await boots(), pods: await osdPods(), secrets: await secrets() }).toMatchObject(before);

  const { folder, events } = await until('new events', async () => {
    const log = await copyAuditLog();
    return log.events.some(({ data }) => data.operation !== undefined) && log;
  });
  expect(events.slice(0, earlier.events.length)).toEqual(earlier.events);
  await succeed('audit', 'verify', '-f', folder, '--key', join(earlier.folder, 'public.pem'));

  // The step by which an admin frees the node of a local volume.
  await helmUpgrade({ nats: { volumes: false } });
  await helmUpgrade();
  expect(
    await system('get', 'deployments,statefulsets', '--field-selector=metadata.name=spirula-nats', '-o=name'),
  ).toBe('deployment.apps/spirula-nats\n');
  await succeed('replace', `osd.${(await osdOn('n2')).id}`, '--dry-run');
  expect(await boots()).toEqual(before.boots);
}, 1_200_000);
