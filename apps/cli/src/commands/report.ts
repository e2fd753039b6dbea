import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { definitions, type Kind, labels, manager, plural, serviceNamespace, type StringMap } from '@spirula/api';
import {
  CephCluster,
  Claim,
  ConfigMap,
  DaemonSet,
  Deployment,
  DisruptionBudget,
  Event,
  Job,
  Node,
  Pod,
  podTrouble,
} from '@spirula/kube';
import { messageOf, version } from '@spirula/runtime';
import { hideSecrets, hideSecretsIn } from '@spirula/runtime/secrets';
import pMap from 'p-map';
import { pack } from 'tar-stream';
import { writeNewFile } from '../files/new-file.ts';
import { printable, show } from '../output.ts';
import { type GlobalOptions, Session } from '../session.ts';

const [logLines, mostLogs] = [2000, 60];

/** Escapes the control characters in each line of a file, because people read the bundle's files in a terminal. */
const fileOf = (text: string): string => text.split('\n').map(printable).join('\n');

/** Drops kubectl's last-applied-configuration annotation and `managedFields`, which only repeat the object. */
const withoutCopies = (key: string, value: unknown): unknown =>
  key === 'managedFields' || key.endsWith('last-applied-configuration') ? undefined : value;

/**
 * Writes a support bundle. The command never reads a Secret. Whatever the user may not read is listed in the bundle as
 * missing.
 */
export async function reportCommand(
  options: GlobalOptions & { filename?: string; systemNamespace?: string },
): Promise<void> {
  const { kube, namespace, name } = await Session.open(options);
  const {
    systemNamespace = serviceNamespace,
    filename = `spirula-${name}-${new Date().toISOString().replaceAll(/[-:]|\.\d+/g, '')}.tar.gz`,
  } = options;
  const files = new Map<string, string>();
  const missing: string[] = [];
  const gather = (file: string, read: () => Promise<string>): Promise<unknown> =>
    read().then(
      (text) => files.set(file, text),
      (error: unknown) => missing.push(`${file}: ${messageOf(error)}`),
    );

  const own = { labelSelector: `${labels.managedBy}=${manager}` };
  const lists: [Kind, string, StringMap?][] = [
    ...definitions.map(({ kind }): [Kind, string] => [
      kind,
      kind.kind === 'ServiceCanary' ? systemNamespace : namespace,
    ]),
    ...[Deployment, DaemonSet, Job, Pod, Claim, ConfigMap, DisruptionBudget].map((kind): [Kind, string, StringMap] => [
      kind,
      namespace,
      own,
    ]),
    [CephCluster, namespace],
    [Event, namespace],
    [Node, ''],
    [Pod, systemNamespace, { labelSelector: labels.service }],
  ];
  for (const [kind, where, query = {}] of lists)
    await gather(
      `${where || 'cluster'}/${kind.plural}${where === systemNamespace && kind === Pod ? '-of-services' : ''}.json`,
      async () => JSON.stringify(hideSecretsIn((await kube.listRaw(kind, where, query)).items), withoutCopies, 1),
    );

  const [services, workers] = await Promise.all([
    kube.list(Pod, systemNamespace).catch(() => []),
    kube.list(Pod, namespace, { [labels.managedBy]: manager }).catch(() => []),
  ]);
  const pods = [
    ...services.filter(({ metadata }) => labels.service in metadata.labels),
    ...workers.filter(podTrouble),
  ].slice(0, mostLogs);
  await pMap(
    pods,
    (pod) => gather(`logs/${pod.metadata.name}.log`, async () => hideSecrets(await kube.logOf(pod, logLines))),
    { concurrency: 4 },
  );
  files.set('about.json', JSON.stringify({ version, namespace, cluster: name, at: new Date(), missing }, undefined, 1));

  const archive = pack();
  for (const [file, text] of files) archive.entry({ name: `spirula-report/${file}` }, fileOf(text));
  archive.finalize();
  await writeNewFile(filename, gzipSync(await buffer(archive)));
  show(options, { file: filename, files: [...files.keys()], missing }, () => [
    ...missing.map((line) => `Left out: ${line}`),
    `Wrote ${plural(files.size, 'file')} to ${filename}. It has no Secret, but names your nodes, addresses and disks.`,
  ]);
}
