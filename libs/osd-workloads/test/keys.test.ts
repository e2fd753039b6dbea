import { cephxKeysName, lockboxEntity } from '@spirula/api';
import { record } from '@spirula/api/fixtures';
import { Ceph, CephError } from '@spirula/ceph';
import type { Kube } from '@spirula/kube';
import { expect, test } from 'vitest';
import { rotateKeys } from '../src/cephx-keys.ts';
import type { CephView } from '../src/scope.ts';
import { scopeFor } from './fixtures.ts';

/** Ceph's keys and the Secrets, where the call with the number `diesAt` and every later one fails. */
function world(diesAt: number): {
  kube: Kube;
  view: CephView;
  accepted: (entity: string) => string[];
  stored: () => Record<string, string> | undefined;
  revive: () => void;
} {
  const entities = new Map<string, { key: string; pending_key?: string }>([
    ['osd.3', { key: 'label' }],
    [lockboxEntity('old'), { key: 'tag' }],
  ]);
  const secrets = new Map<string, Record<string, string>>();
  let [calls, made] = [0, 0];
  const call = <T>(work: () => T): Promise<T> =>
    ++calls >= diesAt ? Promise.reject(new Error('killed')) : Promise.resolve().then(work);
  const ceph = new Ceph({
    send: (_, { prefix, entity }) =>
      call(() => {
        const known = entities.get(String(entity));
        if (!known) throw new CephError(prefix, -2);
        if (prefix === 'auth get-or-create-pending') known.pending_key ??= `new-${made++}`;
        return JSON.stringify([{ ...known, caps: {} }]);
      }),
  });
  const name = cephxKeysName('old');
  const kube = {
    get: () => call(() => (secrets.has(name) ? { data: secrets.get(name) } : undefined)),
    create: (_: unknown, { stringData }: { stringData: Record<string, string> }) =>
      call(() => secrets.set(name, stringData)),
  } as unknown as Kube;
  return {
    kube,
    view: { ceph, asAdmin: (work) => work(ceph) } as CephView,
    accepted: (entity) => Object.values(entities.get(entity) ?? {}),
    stored: () => secrets.get(name),
    revive: () => (calls = -Infinity),
  };
}

test.each([1, 2, 3, 4, 5, 6])(
  'an OSD can start if a rotation dies at call %i, and the next try finishes it',
  async (diesAt) => {
    const { kube, view, accepted, stored, revive } = world(diesAt);
    await expect(rotateKeys(kube, scopeFor(), view, [record()])).rejects.toThrow('killed');
    expect(accepted('osd.3')).toContain(stored()?.osd ?? 'label');
    expect(accepted(lockboxEntity('old'))).toContain(stored()?.lockbox ?? 'tag');
    revive();
    await rotateKeys(kube, scopeFor(), view, [record()]);
    expect(stored()).toEqual({ osd: 'new-0', lockbox: 'new-1' });
  },
);
