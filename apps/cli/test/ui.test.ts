import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { OsdCluster, OsdNode, OsdOperation, TargetOsd } from '@spirula/api';
import { device, operation } from '@spirula/api/fixtures';
import type { SpirulaEvent } from '@spirula/bus';
import { expect, onTestFinished, test } from 'vitest';
import { pageOf } from '../src/ui/page.ts';
import { PageServer } from '../src/ui/server.ts';
import { diskGroupsOf } from '../src/ui/disk-groups.ts';
import { followTrail } from '../src/ui/trail.ts';
import type { ViewModel } from '../src/ui/view-model.ts';
import { emptyModel } from './view-model.ts';

const metadata = {
  name: 'main',
  namespace: 'ceph',
  uid: 'u',
  resourceVersion: '1',
  creationTimestamp: '2026-01-01T00:00:00Z',
};

function modelOf(
  osd: { fate?: string; [key: string]: unknown },
  serial = 'S1',
  present = true,
  more: object = {},
): ViewModel {
  const disk = { id: 'd', path: '/dev/sda', serial };
  const record = {
    id: 3,
    uuid: 'u',
    fsid: 'f',
    mode: 'raw',
    encrypted: false,
    location: 'root=default host=n1 rack=r1',
    disk,
    state: 'Up',
    in: true,
  };
  const status = {
    osds: [{ ...record, ...osd }],
    disks: present ? [{ ...disk, use: 'data', reason: serial, osdIds: [3] }] : [],
    inventory: present ? [device('sda', { ...disk, signature: 'ceph_bluestore' })] : [],
    ...more,
  };
  const subject = { ...record, node: 'n1', fate: osd.fate ?? 'SwapData', before: { up: true, in: true, replicas: 1 } };
  const swap = operation({ phase: 'ReadyForSwap', osds: [TargetOsd.parse(subject)] });
  const swaps = osd.state === 'Destroyed' && osd.fate !== 'Remove' ? [swap] : [];
  const proposal = { cluster: 'main', action: 'Replace', target: { node: serial }, proposed: true };
  const nodes = [OsdNode.schema.parse({ metadata, spec: { cluster: 'main', node: 'n1' }, status })];
  const reported = { id: 3, state: 'up', in: true, location: `host=${serial}`, weight: 1, reweight: 1 } as const;
  return {
    ...emptyModel,
    cluster: OsdCluster.schema.parse({ metadata, spec: { ceph: {} } }),
    nodes,
    swapNodes: nodes,
    operations: [OsdOperation.schema.parse({ metadata: { ...metadata, name: 'replace-3' }, spec: proposal }), ...swaps],
    report: { at: '', osds: [{ ...reported, sizeBytes: 100, usedBytes: 42 }], checks: [] },
    trail: [{ id: serial, level: 'news', time: serial, what: serial, message: `Run "spirula ${serial}"` }],
  };
}

test.each([
  [{}, true, { state: 'up', percent: 42 }],
  [{ in: false }, true, { state: 'out' }],
  [{ state: 'Down' }, false, { state: 'down', serial: 'S1' }],
  [{ heldBy: 'replace-3', fate: 'SwapData' }, true, { state: 'busy' }],
  [{ state: 'Destroyed', fate: 'SwapData' }, true, { state: 'pull' }],
  [
    { state: 'Destroyed', fate: 'SwapData' },
    false,
    { state: 'busy', path: '', reason: expect.stringContaining('already gone') },
  ],
  [{ state: 'Destroyed', fate: 'SwapMetadata' }, true, { state: 'busy' }],
  [{ state: 'Destroyed', fate: 'Remove' }, true, { state: 'busy' }],
])('the disk of %j, present: %s', (osd, present, cell) => {
  expect(diskGroupsOf(modelOf(osd, 'S1', present))).toMatchObject([{ rack: 'rack r1', cells: [cell] }]);
});

test('the page says to pull the old disk, and not one that is being prepared in its bay', () => {
  const disk = { id: 'd', path: '/dev/sda' };
  const item = {
    disk,
    mode: 'raw',
    encrypted: false,
    location: '',
    osds: [{ uuid: 'new', keptId: 3 }],
    state: 'Writing',
  };
  const prepare = {
    job: 'j',
    fsid: 'f',
    generation: 1,
    startedAt: metadata.creationTimestamp,
    undo: [],
    items: [item],
  };
  const pageWith = (more: object): string =>
    pageOf(modelOf({ state: 'Destroyed', fate: 'SwapData' }, 'S1', true, more), new URLSearchParams()).text;
  expect(pageWith({})).toContain('Pull the disk S1');
  expect(pageWith({ prepare })).not.toContain('Pull the disk');
});

test('the page names the disk to pull once, and not by a serial that another has', () => {
  const paths = ['sda', 'sdb'].map((name) => device(name, { id: 'd', serial: 'S1' }));
  const map = device('dm-0', {
    id: 'd',
    serial: 'S1',
    type: 'mpath',
    parents: ['sda', 'sdb'],
    signature: 'ceph_bluestore',
  });
  const inventory = [...paths, map, device('sdc', { serial: 'S1' })];
  const disks = inventory.map((one) => ({ ...one, use: 'skip', reason: '', osdIds: [] }));
  const model = modelOf({ state: 'Destroyed', fate: 'SwapData' }, 'S1', true, { inventory, disks });
  expect(pageOf(model, new URLSearchParams()).text.match(/Pull the disk \S+/g)).toEqual(['Pull the disk d']);
});

test('the page does not call a disk missing while its label has yet to be read', () => {
  const inventory = [device('vdc', { id: 'd,attachment=vdc.9', signature: 'ceph_bluestore' })];
  const [diskGroup] = diskGroupsOf(modelOf({}, 'S1', false, { inventory }));
  expect(diskGroup?.cells).toMatchObject([{ reason: expect.stringContaining('may be /dev/vdc') }]);
});

test('names from the cluster and the address stay text, and a proposal comes with its command', () => {
  const markup = `"'><img src=x>`;
  for (const query of [{ node: 'n1' }, { find: markup }, { node: markup }] as Record<string, string>[]) {
    const page = pageOf(modelOf({ state: 'Destroyed', fate: 'SwapData' }, markup), new URLSearchParams(query)).text;
    expect(page).not.toContain('<img');
    expect(page).toContain('&#60;img');
    expect(page).toContain('<code>spirula approve replace-3 -n ceph --cluster main</code>');
  }
});

test('it answers only to localhost, under its own path, and only reads', async () => {
  const server = new PageServer();
  onTestFinished(() => server.close());
  const url = await server.listen(0, () => modelOf({}));
  const ask = async (address: string, options = {}): Promise<[number | undefined, boolean]> => {
    const [response] = (await once(request(address, options).end(), 'response')) as [IncomingMessage];
    return [response.statusCode, (await text(response)).includes('ceph/main')];
  };
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:/);
  expect(await ask(url)).toEqual([200, true]);
  expect(await ask(url, { headers: { host: 'localhost.example.com' } })).toEqual([403, false]);
  expect(await ask(url, { method: 'POST' })).toEqual([405, false]);
  expect(await ask(new URL('/', url).href)).toEqual([404, false]);
});

test.each([
  ['3', 1],
  ['osd3', 1],
  ['OSD.3', 1],
  ['s1', 1],
  ['n1:S1', 1],
  ['n1:sda', 1],
  ['n2:S1', 0],
  ['osd.31', 0],
])('a search for %s finds %d', (find, count) => {
  expect(pageOf(modelOf({}), new URLSearchParams({ find })).text).toMatch(new RegExp(`<h3>${count} disks? found`));
});

test('what a person did stays on the first page, however much has happened since', async () => {
  const events = Array.from({ length: 6001 }, (_, index) => ({
    specversion: '1.0' as const,
    id: String(index),
    source: '/spirula/test',
    type: `dev.spirula.${index === 0 ? 'change.paused' : 'decision.teardown'}`,
    subject: '',
    time: new Date(index).toISOString(),
    data: {
      namespace: 'ceph',
      cluster: 'main',
      version: '',
      osds: [3],
      message: index === 0 ? 'first paused it.' : 'teardown: stop.',
    },
  }));
  async function* tap(): AsyncGenerator<SpirulaEvent> {
    yield* events;
    await new Promise(() => {});
  }
  const trail = followTrail(
    { tap },
    metadata,
    () => {},
    () => {},
  );
  await expect.poll(() => trail()[0]?.time).toBe(events.at(-1)?.time);
  const pageFor = (query: Record<string, string>): string =>
    pageOf({ ...modelOf({}), trail: trail() }, new URLSearchParams(query)).text;
  expect(pageFor({})).toContain('first paused it.');
  expect(pageFor({})).not.toContain('teardown: stop.');
  expect(pageFor({ details: 'on', filter: 'osd.3' })).toMatch(/osd\.3: teardown: stop\..*Page 1 of 200/s);
  expect(pageFor({ details: 'on', filter: 'osd.30' })).not.toContain('teardown: stop.');
});
