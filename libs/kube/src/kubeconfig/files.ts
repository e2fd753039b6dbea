import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve, sep } from 'node:path';
import { LineCounter, parseAllDocuments } from 'yaml';
import { NoKubeconfigError } from './error.ts';
import { type Cluster, type Context, KubeconfigFile, type User } from './schema.ts';

export interface Kubeconfig {
  currentContext?: string;
  contexts: Map<string, Context>;
  clusters: Map<string, Cluster>;
  users: Map<string, { user: User; file: string }>;
}

/**
 * Reads the file that `explicit` names, or else the files in KUBECONFIG, or else ~/.kube/config. The first file to
 * define a name or the current context wins, and no field of a later entry with that name is used.
 */
export function readKubeconfig(explicit: string | undefined, env: NodeJS.ProcessEnv): Kubeconfig {
  const home = process.platform === 'win32' ? homedir() : (env.HOME ?? '');
  const implicit = env.KUBECONFIG ? env.KUBECONFIG.split(delimiter).filter(Boolean) : [join(home, '.kube/config')];
  const merged: Kubeconfig = { contexts: new Map(), clusters: new Map(), users: new Map() };
  for (const path of (explicit ? [explicit] : implicit).toReversed()) {
    let content: KubeconfigFile;
    try {
      content = parse(readFileSync(path, 'utf8'));
    } catch (cause) {
      if (!explicit && (cause as NodeJS.ErrnoException).code === 'ENOENT') continue;
      throw new NoKubeconfigError(`The kubeconfig ${path} cannot be read`, { cause });
    }
    const file = resolve(path);
    makePathsAbsolute(content, dirname(file));
    merged.currentContext = content['current-context'] ?? merged.currentContext;
    for (const { name, context } of content.contexts) merged.contexts.set(name, context);
    for (const { name, cluster } of content.clusters) merged.clusters.set(name, cluster);
    for (const { name, user } of content.users) merged.users.set(name, { user, file });
  }
  return merged;
}

export const yamlOptions = { merge: true, uniqueKeys: false, prettyErrors: false, logLevel: 'silent' } as const;

/** Parses a kubeconfig. The errors never quote the file, because the file holds secrets. */
function parse(text: string): KubeconfigFile {
  const lineCounter = new LineCounter();
  const [document] = parseAllDocuments(text, { ...yamlOptions, lineCounter });
  const [fault] = document?.errors ?? [];
  if (fault) throw new Error(`line ${lineCounter.linePos(fault.pos[0]).line} is not valid YAML`);
  const withoutNulls: unknown = document?.toJS({ reviver: (_, value) => value ?? undefined, maxAliasCount: 10_000 });
  const { data, error } = KubeconfigFile.safeParse(withoutNulls ?? {});
  if (error) throw new Error(error.issues.map(({ path, message }) => `${path.join('.') || 'the file'}: ${message}`)[0]);
  for (const list of ['contexts', 'clusters', 'users'] as const) {
    const names = data[list].map(({ name }) => name);
    const repeated = names.find((name, index) => names.indexOf(name) < index);
    if (repeated !== undefined) throw new Error(`two of its ${list} are named "${repeated}". Rename or delete one.`);
  }
  return data;
}

function makePathsAbsolute({ clusters, users }: KubeconfigFile, folder: string): void {
  for (const { cluster } of clusters)
    cluster['certificate-authority'] &&= resolve(folder, cluster['certificate-authority']);
  for (const { user } of users) {
    for (const key of ['client-certificate', 'client-key', 'tokenFile'] as const)
      user[key] &&= resolve(folder, user[key]);
    // A bare command is looked for on the PATH.
    if (user.exec?.command?.includes(sep)) user.exec.command = resolve(folder, user.exec.command);
  }
}
