import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { run } from '@spirula/runtime/exec';
import { parse, stringify } from 'yaml';
import { z } from 'zod';
import { labNamespace } from '../kubeconfig.ts';
import { rookCopy, Workload } from './manifests.ts';
import { commandTimeoutSeconds, idleCommand, rookOperator, startAsProcess } from './operator.ts';

const Chart = z.looseObject({ dependencies: z.array(z.looseObject({ name: z.string() })) });

/**
 * Installs Rook's own Helm chart with these values, in a lab that has helm. The lab runs Ceph-CSI without its operator,
 * so that part of the chart is left out. Rook's operator then runs as a process, as it does in the other scenarios.
 */
export async function installRookChart(values: string): Promise<void> {
  const folder = join(rookCopy, 'charts/rook-ceph');
  const chart = Chart.parse(parse(await readFile(join(folder, 'Chart.yaml'), 'utf8')));
  const dependencies = chart.dependencies.filter(({ name }) => name !== 'ceph-csi-operator');
  await writeFile(join(folder, 'Chart.yaml'), stringify({ ...chart, dependencies }));
  const settings = [
    '--set',
    'csi.installCsiOperator=false,scaleDownOperator=true',
    '--set-string',
    `cephCommandsTimeoutSeconds=${commandTimeoutSeconds}`,
  ];
  await run(['helm', 'install', 'rook-ceph', folder, '-n', labNamespace, '-f', '-', ...settings], { input: values });
  const spec = { replicas: 1, template: { spec: { containers: [{ name: rookOperator, command: idleCommand }] } } };
  const patched = await run([
    'kubectl',
    'patch',
    'deployment',
    rookOperator,
    '-o=json',
    '-p',
    JSON.stringify({ spec }),
  ]);
  await run(['kubectl', 'rollout', 'status', `deployment/${rookOperator}`, '--timeout=5m']);
  await startAsProcess(Workload.parse(JSON.parse(patched)));
}
