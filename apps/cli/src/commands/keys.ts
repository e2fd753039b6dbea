import { readFile } from 'node:fs/promises';
import { labels, luksKeyField, luksRotationFields, manager, ownLabels, plural, someOf } from '@spirula/api';
import { Kube, Secret } from '@spirula/kube';
import { messageOf } from '@spirula/runtime';
import { UsageError } from '../errors.ts';
import { openKeys, SavedKey, sealKeys } from '../files/key-file.ts';
import { writeNewFile } from '../files/new-file.ts';
import { show } from '../output.ts';
import type { GlobalOptions } from '../session.ts';

// Neither `keys export` nor `keys import` needs an OsdCluster, because after a disaster the keys are restored before
// the OsdCluster is.

interface KeyOptions extends GlobalOptions {
  filename: string;
  passphraseFile: string;
  dryRun?: boolean;
}

const shortestPassphrase = 12;

function read(file: string): Promise<Buffer> {
  return readFile(file).catch((error: unknown) => {
    throw new UsageError(`${file} cannot be read: ${messageOf(error)}`);
  });
}

/** Returns the first line of the file, as other tools do when they read a password from a file. */
async function passphraseIn(file: string): Promise<string> {
  return (
    (await read(file))
      .toString()
      .replace(/^\uFEFF/, '')
      .split(/\r?\n/)[0] ?? ''
  );
}

export async function exportKeys(options: KeyOptions): Promise<void> {
  const passphrase = await passphraseIn(options.passphraseFile);
  if (passphrase.length < shortestPassphrase)
    throw new UsageError(
      `The first line of ${options.passphraseFile} must be a passphrase of at least ${shortestPassphrase} characters.`,
    );
  const kube = Kube.fromEnvironment(options);
  const namespace = options.namespace ?? kube.namespace;
  const secrets = await kube.list(
    Secret,
    namespace,
    options.cluster === undefined ? { [labels.managedBy]: manager } : ownLabels(options.cluster),
  );
  const rotating = secrets.find(({ data }) => luksRotationFields.old in data);
  if (rotating)
    throw new Error(
      `A key is being rotated through the Secret ${rotating.metadata.name}. Repeat this when "spirula status" no longer says so.`,
    );
  const keys = secrets
    .filter(({ data }) => luksKeyField in data)
    .map(({ metadata, data }) =>
      SavedKey.parse({ secret: metadata.name, cluster: metadata.labels[labels.cluster], key: data[luksKeyField] }),
    );
  if (keys.length === 0)
    throw new Error(
      `No Secret in ${namespace} holds a LUKS key of Spirula's. The keys of a node's own disks are kept by Ceph's monitors.`,
    );
  if (!options.dryRun) await writeNewFile(options.filename, await sealKeys(keys, passphrase));
  show(
    options,
    { file: options.filename, secrets: keys.map(({ secret }) => secret), dryRun: options.dryRun ?? false },
    () => [`${options.dryRun ? 'Would save' : 'Saved'} ${plural(keys.length, 'key')} to ${options.filename}.`],
  );
}

export async function importKeys(options: KeyOptions): Promise<void> {
  const keys = await openKeys(await read(options.filename), await passphraseIn(options.passphraseFile));
  const kube = Kube.fromEnvironment(options);
  const namespace = options.namespace ?? kube.namespace;
  const [missing, different]: [SavedKey[], string[]] = [[], []];
  for (const saved of keys.filter(({ cluster }) => (options.cluster ?? cluster) === cluster)) {
    const existing = await kube.get(Secret, namespace, saved.secret);
    if (!existing) missing.push(saved);
    else if (existing.data[luksKeyField] !== saved.key) different.push(saved.secret);
  }
  if (different.length > 0)
    throw new Error(
      `The Secret ${someOf(different)} holds another key, which may be the only one for its volume. Export it, delete it, and repeat this. Nothing was changed.`,
    );
  for (const { secret: name, cluster, key } of options.dryRun ? [] : missing)
    await kube.create(Secret, {
      metadata: { name, namespace, labels: ownLabels(cluster) },
      immutable: true,
      stringData: { [luksKeyField]: key },
    });
  show(options, { secrets: missing.map(({ secret }) => secret), dryRun: options.dryRun ?? false }, () => [
    `${options.dryRun ? 'Would restore' : 'Restored'} ${missing.length} of ${plural(keys.length, 'key')} in ${namespace}.`,
  ]);
}
