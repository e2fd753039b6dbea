import { kubectl } from './world.ts';

export const controlPlane = 'n4';
export const workers = ['n1', 'n2', 'n3'];
const key = 'node-role.kubernetes.io/control-plane';

/** Labels and taints the fourth node as kubeadm would a control-plane node. */
export async function makeControlPlane(): Promise<void> {
  await kubectl('label', '--overwrite', 'node', controlPlane, `${key}=`);
  await kubectl('taint', '--overwrite', 'node', controlPlane, `${key}=:NoSchedule`);
}

export async function unmakeControlPlane(): Promise<void> {
  await kubectl('label', 'node', controlPlane, `${key}-`);
  await kubectl('taint', 'node', controlPlane, `${key}-`);
}
