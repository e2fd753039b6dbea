import { annotations, labels, manager, recordOf } from '@spirula/api';
import { Claim, ConfigMap, Deployment, Job, Secret } from '@spirula/kube';
import { describeLab, until } from '@spirula/lab';
import { z } from 'zod';
import type { Client } from './client.ts';
import { shell } from './disks.ts';
import { ceph, cephCli, kube, namespace, untilClean } from './world.ts';

const own = { [labels.managedBy]: manager };
const uuidIn = (text: string): string | undefined => /[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/.exec(text)?.[0];
const json = async <T>(schema: z.ZodType<T>, ...args: string[]): Promise<T> =>
  schema.parse(JSON.parse(await cephCli(...args, '-f', 'json')));

async function inCeph(isDead: (text: string) => boolean): Promise<string[]> {
  const [{ osds, flags, pgUpmaps }, { auth_dump }, stored, { nodes }, { active }] = await Promise.all([
    ceph.osdMap(),
    json(z.object({ auth_dump: z.array(z.object({ entity: z.string() })) }), 'auth', 'ls'),
    json(z.array(z.string()), 'config-key', 'ls'),
    json(
      z.object({
        nodes: z.array(
          z.object({ id: z.number(), name: z.string(), type: z.string(), children: z.array(z.number()).optional() }),
        ),
      }),
      'osd',
      'tree',
    ),
    json(z.object({ active: z.boolean() }), 'balancer', 'status'),
  ]);
  const isStray = (name: string): boolean => /^osd\.\d+$/.test(name) && !osds.some(({ id }) => name === `osd.${id}`);
  return [
    ...auth_dump.filter(({ entity }) => isStray(entity) || isDead(entity)).map(({ entity }) => `key ${entity}`),
    ...stored.filter((key) => key.startsWith('dm-crypt/') && isDead(key)),
    ...nodes
      .filter(({ name, type, children }) => isStray(name) || (type === 'host' && !children?.length))
      .map(({ name }) => `CRUSH ${name}`),
    ...osds.filter((osd) => osd.destroyed || !osd.in || !osd.up).map(({ id }) => `osd.${id} is not up and in`),
    ...osds.filter(({ noout }) => noout).map(({ id }) => `noout on osd.${id}`),
    ...osds.filter(({ reweight }) => reweight !== undefined).map(({ id }) => `an override weight on osd.${id}`),
    ...flags.filter((flag) => flag.startsWith('no')),
    ...[...pgUpmaps.keys()].map((pgid) => `upmap ${pgid}`),
    ...(active ? [] : ['the balancer is off']),
  ];
}

async function inKubernetes(isDead: (text: string) => boolean): Promise<string[]> {
  const [jobs, deployments, claims, secrets, configMaps] = await Promise.all([
    kube.list(Job, namespace, own),
    kube.list(Deployment, namespace, own),
    kube.list(Claim, namespace, own),
    kube.list(Secret, namespace, own),
    kube.list(ConfigMap, namespace, own),
  ]);
  const isMarked = (key: string): boolean =>
    [annotations.heldBy, annotations.fate].some((mark) => mark === key) || key.startsWith('osd.rook.io/');
  return [
    ...jobs,
    ...[...deployments, ...claims].filter((object) => isDead(recordOf(object)?.uuid ?? '')),
    ...deployments.filter(({ metadata }) => Object.keys(metadata.annotations).some(isMarked)),
    ...secrets.filter(
      ({ metadata: { name } }) =>
        name.startsWith('spirula-luks.') && !claims.some(({ metadata }) => name.endsWith(metadata.name)),
    ),
    ...configMaps.filter(
      ({ metadata, data }) => /-(operations|disruptions|noout)$/.test(metadata.name) && Object.keys(data).length > 0,
    ),
  ].map(({ metadata }) => metadata.name);
}

/** A dm-crypt mapping lies on a volume or is named after its OSD, so it shows here too. */
async function onNode(node: string, isDead: (text: string) => boolean): Promise<string[]> {
  const names = await shell(
    node,
    'cat /sys/block/dm-*/dm/name 2>/dev/null | sed s/--/-/g; lvs --noheadings -o lv_name 2>/dev/null',
  );
  return names
    .split('\n')
    .filter((name) => isDead(name.replace(/.*osd-(block|db)-/, '')))
    .map((name) => `${name.trim()} on ${node}`);
}

interface Scope {
  /** The nodes that are running, and so can be searched. The default is all of them. */
  nodes?: string[];
  /** Parts of the names of what was kept on purpose. */
  kept?: string[];
}

/** Everything in the lab that belongs to an OSD or an operation that is no more. */
export async function leftovers({ nodes, kept = [] }: Scope = {}): Promise<string[]> {
  const living = new Set((await ceph.osdMap()).osds.map(({ uuid }) => uuid));
  const isDead = (text: string): boolean => uuidIn(text) !== undefined && !living.has(uuidIn(text) ?? '');
  const onNodes = (nodes ?? (await describeLab()).nodes).map((node) => onNode(node, isDead));
  return (await Promise.all([inCeph(isDead), inKubernetes(isDead), ...onNodes]))
    .flat()
    .filter((name) => !kept.some((part) => name.includes(part)));
}

export const sound = { lost: 0, leftovers: [] };

/** Runs `work` while the client writes, and then gives the cluster a moment to settle. Compare the result with `sound`. */
export async function underLoad(
  client: Client,
  work: () => Promise<unknown>,
  scope?: Scope,
): Promise<{ lost: number; leftovers: string[] }> {
  await client.writeDuring(work, 1000);
  await untilClean();
  let left: string[] = [];
  await until('nothing to be left', async () => (left = await leftovers(scope)).length === 0, {
    timeoutMs: 30_000,
  }).catch((error: unknown) => left.push(String(error)));
  const { acknowledged, intact } = await client.verify();
  if (intact === acknowledged) await client.trim(40);
  return { lost: acknowledged - intact, leftovers: left };
}
