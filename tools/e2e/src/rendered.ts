import { serviceNamespace } from '@spirula/api';
import { Namespace } from '@spirula/kube';
import { apply, helmTemplate, installRookObjects, loadChartImages, saveValues } from '@spirula/lab';
import { run } from '@spirula/runtime/exec';
import { system } from './pods.ts';
import { kube, kubectl } from './world.ts';

// Spirula as a tool installs it that only renders the chart.

export async function applyRendered(values: object = {}): Promise<void> {
  await run(['kubectl', 'apply', '-f', '-'], { input: await helmTemplate(values) });
  await untilRolledOut();
}

export async function untilRolledOut(): Promise<void> {
  for (const name of (await system('get', 'deployments,statefulsets', '-o', 'name')).trim().split('\n'))
    await system('rollout', 'status', name, '--timeout=8m');
}

/** Installs the chart's defaults into a namespace that enforces "restricted", unless they are there. */
export async function installRendered(values: object = {}): Promise<void> {
  if (await kube.get(Namespace, '', serviceNamespace)) return;
  const [images] = await Promise.all([loadChartImages('folders'), installRookObjects()]);
  await saveValues(images);
  await kubectl('annotate', 'storageclass', 'folders', 'storageclass.kubernetes.io/is-default-class=true');
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  await apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: serviceNamespace, labels } });
  await applyRendered(values);
}
