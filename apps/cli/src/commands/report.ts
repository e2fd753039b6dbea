import { writeFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { definitions, type Kind, labels, manager, plural, serviceNamespace, type StringMap } from '@spirula/api';
import { isMap, isSecretName, secretTexts } from '@spirula/disks';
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
import pMap from 'p-map';
import { pack } from 'tar-stream';
import { UsageError } from '../errors.ts';
import { show } from '../output.ts';
import { type GlobalOptions, Session } from '../session.ts';

const [logLines, mostLogs] = [2000, 60];
const hidden = '[hidden]';

const anySecret = new RegExp(secretTexts.map(({ source }) => source).join('|'), 'g');
export const redactText = (text: string): string => text.replaceAll(anySecret, hidden);

/** kubectl's annotation repeats the whole object as text, in which the names of secrets would go unseen. */
export function redact(value: unknown, name = ''): unknown {
  if (Array.isArray(value)) return value.map((item) => redact(item, name));
  if (typeof value === 'string' || typeof value === 'number')
    return isSecretName(name) ? hidden : typeof value === 'string' ? redactText(value) : value;
  if (!isMap(value)) return value;
  const kept = Object.entries(value).filter(
    ([key]) => key !== 'managedFields' && !key.endsWith('last-applied-configuration'),
  );
  return Object.fromEntries(
    kept.map(([key, item]) => [
      key,
      redact(item, key === 'value' && typeof value.name === 'string' ? value.name : key),
    ]),
  );
}

/** It never reads a Secret. What the user may not read is listed in it as missing. */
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
      async () => JSON.stringify(redact((await kube.listRaw(kind, where, query)).items), undefined, 1),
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
    (pod) => gather(`logs/${pod.metadata.name}.log`, async () => redactText(await kube.logOf(pod, logLines))),
    { concurrency: 4 },
  );
  files.set('about.json', JSON.stringify({ version, namespace, cluster: name, at: new Date(), missing }, undefined, 1));

  const archive = pack();
  for (const [file, text] of files) archive.entry({ name: `spirula-report/${file}` }, text);
  archive.finalize();
  await writeFile(filename, gzipSync(await buffer(archive)), { flag: 'wx', mode: 0o600 }).catch((error: unknown) => {
    throw new UsageError(`${filename} cannot be made. Name a new file with -f: ${messageOf(error)}`);
  });
  show(options, { file: filename, files: [...files.keys()], missing }, () => [
    ...missing.map((line) => `Left out: ${line}`),
    `Wrote ${plural(files.size, 'file')} to ${filename}. It has no Secret, but names your nodes, addresses and disks.`,
  ]);
}
