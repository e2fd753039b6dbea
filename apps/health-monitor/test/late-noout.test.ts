import type { StringMap } from '@spirula/api';
import { metadata } from '@spirula/api/fixtures';
import { Ceph } from '@spirula/ceph';
import { isConflict, Kube, KubeError } from '@spirula/kube';
import { expect, test } from 'vitest';
import { applyNoout, clearForgotten, readFlags } from '../src/budget/noout.ts';

const flagOf = (id: number): { id: number; uuid: string; at: number } => ({ id, uuid: `u${id}`, at: 1 });

interface Patch {
  metadata: { resourceVersion: string };
  data: Record<string, string | null>;
}

/** A record of these OSDs' flags. As in Kubernetes, a patch that changes nothing makes no new version. */
function recordOf(ids: number[]): () => ReturnType<typeof readFlags> {
  let data: StringMap = Object.fromEntries(ids.map((id) => [`u${id}`, JSON.stringify(flagOf(id))]));
  let version = 1;
  const send = async (_method: string, _path: string, body?: object): Promise<unknown> => {
    const patch = body as Patch | undefined;
    if (patch && patch.metadata.resourceVersion !== String(version)) throw new KubeError(409, 'It has changed');
    const next = Object.fromEntries(Object.entries({ ...data, ...patch?.data }).filter(([, text]) => text !== null));
    if (JSON.stringify(next) !== JSON.stringify(data)) version++;
    data = next as StringMap;
    return { metadata: metadata('spirula-main-noout', { resourceVersion: String(version) }), data };
  };
  const kube = new Kube({} as Kube['config'], { send });
  return () => readFlags(kube, 'ceph', 'main');
}

function listeningCeph(): { ceph: Ceph; sent: unknown[] } {
  const sent: unknown[] = [];
  return { ceph: new Ceph({ send: async (_, command) => (sent.push(command), '') }), sent };
}

test('of the flags that were set late, those that nobody has on record are cleared', async () => {
  const { ceph, sent } = listeningCeph();
  await clearForgotten(ceph, recordOf([1, 3]), [1, 2]);
  expect(sent).toEqual([{ prefix: 'osd unset-group', flags: 'noout', who: ['osd.2'] }]);
});

test('a worker that looked before the late set cannot forget the flag after it', async () => {
  const { ceph, sent } = listeningCeph();
  const read = recordOf([1]);
  const before = await read();
  await clearForgotten(ceph, read, [1]);
  const forgetting = applyNoout(ceph, before, { record: [], set: [], unset: [], forget: [flagOf(1)] });
  await expect(forgetting).rejects.toSatisfy(isConflict);
  expect([...(await read()).entries.keys()]).toEqual(['u1']);
  expect(sent).toEqual([]);
});
