import { apiVersion } from '@spirula/api';
import { allPgs } from '@spirula/ceph/fixtures';
import { listRookOsds } from '@spirula/kube';
import { apply, rookCluster, until, untilReconciled } from '@spirula/lab';
import { run } from '@spirula/runtime/exec';
import { z } from 'zod';
import { ceph, cephCli, kube, namespace, patchSpec } from './world.ts';

// The real Rook, as a scenario sees it.

/** Long enough for several of Rook's reconciles, each of which takes minutes in the lab. */
export const rookTimeoutMs = 1_800_000;

/** Patches the CephCluster's spec. */
export const patchRook = (spec: object): Promise<string> => patchSpec('cephcluster', rookCluster, spec);

/** The same, and waits until Rook has finished with it and calls the cluster Ready. */
export async function changeRook(spec: object): Promise<void> {
  await patchRook(spec);
  await untilReconciled();
}

export const keyGeneration = (generation: number): object => ({
  security: { cephx: { daemon: { keyRotationPolicy: 'KeyGeneration', keyGeneration: generation } } },
});

/** Makes or changes the OsdCluster "main". */
export function applyMain(spec: object): Promise<void> {
  return apply({
    apiVersion,
    kind: 'OsdCluster',
    metadata: { name: 'main', namespace },
    spec: { ceph: { rookCluster }, ...spec },
  });
}

/** Runs the CLI, for a command that may have to wait for Rook. */
export const patiently = (...args: string[]): Promise<string> =>
  run(['spirula', ...args], { timeoutMs: rookTimeoutMs });

export const rookIds = async (): Promise<number[]> => (await listRookOsds(kube, namespace)).map(({ id }) => id);

export async function untilAllUp(count: number): Promise<void> {
  const probe = async (): Promise<boolean> =>
    (await ceph.osdMap()).osds.filter((osd) => osd.up && osd.in).length === count;
  await until(`${count} OSDs to be up and in`, probe, { timeoutMs: rookTimeoutMs, everyMs: 1000 });
}

/** An encrypted device set of one OSD, on a volume of the StorageClass with the set's name. */
export function encryptedSet(name: string, more: object = {}): object {
  const spec = {
    storageClassName: name,
    volumeMode: 'Block',
    accessModes: ['ReadWriteOnce'],
    resources: { requests: { storage: '6Gi' } },
  };
  return { name, count: 1, encrypted: true, volumeClaimTemplates: [{ metadata: { name: 'data' }, spec }], ...more };
}

const AuthList = z.object({
  auth_dump: z.array(z.object({ entity: z.string(), key: z.string(), pending_key: z.string().optional() })),
});

/** The cephx keys of OSDs, their lockboxes and Spirula's services, by entity. One that has a key pending has both. */
export async function cephxKeys(): Promise<Map<string, string[]>> {
  const { auth_dump } = AuthList.parse(JSON.parse(await cephCli('auth', 'ls', '--format=json')));
  const own = auth_dump.filter(({ entity }) => /^(osd\.|client\.osd-lockbox\.|client\.spirula\.)/.test(entity));
  return new Map(own.map(({ entity, key, pending_key }) => [entity, [key, pending_key ?? []].flat()]));
}

/** The entities for which Ceph still accepts a key that it had before. */
export async function notRotatedSince(before: Map<string, string[]>): Promise<string[]> {
  const now = await cephxKeys();
  return [...now]
    .filter(([entity, keys]) => keys.some((key) => before.get(entity)?.includes(key)))
    .map(([entity]) => entity);
}

/** The OSDs that each PG is mapped to. */
export async function placement(): Promise<Record<string, number[]>> {
  const { pg_stats } = await until('the PGs', () => allPgs(ceph));
  return Object.fromEntries(pg_stats.map(({ pgid, up }) => [pgid, up]));
}
