import { OsdNode } from '@spirula/api';
import type { Kube } from '@spirula/kube';

export async function readOwnNode(kube: Kube, namespace: string, name: string): Promise<OsdNode> {
  const node = await kube.get(OsdNode, namespace, name);
  if (!node) throw new Error(`There is no OsdNode ${name} in ${namespace}`);
  return node;
}
