import type { Host } from '@spirula/disks';
import { checkStack, type KubeObject, parseStack, render } from '../src/index.ts';
import { cluster, type Part } from '../src/library.ts';

export const image = 'ceph:v20';
export const threeNodes = { nodes: [{ name: 'a' }, { name: 'b' }, { name: 'c' }], devices: [{ name: 'sdb' }] };

export const clusterWith = (name: string, storage: object = threeNodes, more: object = {}): Part<'Cluster'> =>
  cluster({ name, image, osds: { storage }, ...more });

/** What the checks say, with each warning marked. */
export function verdictOn(parts: unknown[], hosts?: Host[]): string {
  try {
    return checkStack(parseStack(parts), hosts)
      .map(({ path, message }) => `warning: ${path}: ${message}`)
      .join('\n');
  } catch (error) {
    return `error: ${(error as Error).message}`;
  }
}

export function objectsOf(parts: unknown[], folder = '.'): KubeObject[] {
  const stack = parseStack(parts);
  checkStack(stack);
  return render(stack, folder);
}
