import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import { parse } from 'yaml';
import { z } from 'zod';
import { pemOf } from './pem.ts';
import type { Issued } from './renewable.ts';
import type { ClientConfig, ExecConfig } from './schema.ts';

const Status = z.object({
  token: z.string().nullish(),
  clientCertificateData: z.string().nullish(),
  clientKeyData: z.string().nullish(),
  expirationTimestamp: z.iso.datetime({ offset: true }).nullish(),
});

/**
 * Runs a credential plugin. The plugin writes its prompts to standard error, and reads from the terminal if its
 * `interactiveMode` allows that.
 */
export async function runExecPlugin(config: ClientConfig, exec: ExecConfig): Promise<Issued> {
  const { apiVersion, command = '', args = [], env = [], interactiveMode, installHint } = exec;
  const plugin = `The kubeconfig's credential plugin ${command}`;
  const interactive = interactiveMode !== 'Never' && isatty(0);
  if (interactiveMode === 'Always' && !interactive)
    throw new Error(`${plugin} needs a terminal, and standard input is not one.`);
  const spec = { cluster: exec.provideClusterInfo ? clusterInfo(config) : undefined, interactive };
  const child = spawn(command, args, {
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
    env: {
      ...process.env,
      ...Object.fromEntries(env.map(({ name = '', value = '' }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ kind: 'ExecCredential', apiVersion, spec }),
    },
  });
  const [output] = await Promise.all([text(child.stdout), once(child, 'close')]).catch(
    (cause: NodeJS.ErrnoException) => {
      throw cause.code === 'ENOENT'
        ? new Error(`${plugin} is not installed. ${installHint ?? 'Install it, or put it on the PATH.'}`)
        : new Error(`${plugin} cannot be run`, { cause });
    },
  );
  if (child.exitCode !== 0) throw new Error(`${plugin} failed with ${child.signalCode ?? `code ${child.exitCode}`}.`);

  const status = statusIn(output, apiVersion);
  if (!status) throw new Error(`${plugin} printed no ExecCredential of the version ${apiVersion}.`);
  const [token, cert, key] = [status.token, status.clientCertificateData, status.clientKeyData].map(
    (value) => value || undefined,
  );
  if (!cert !== !key || !(token ?? cert)) throw new Error(`${plugin} gave no token, or no certificate with its key.`);
  const expiry = status.expirationTimestamp;
  return { token, cert, key, expiresAt: expiry ? Date.parse(expiry) : Infinity };
}

/**
 * Returns the status in a plugin's output, or undefined if the output cannot be parsed. The parser's error is dropped
 * because it would quote the output, which is a secret.
 */
function statusIn(output: string, apiVersion = ''): z.infer<typeof Status> | undefined {
  const Credential = z.object({ apiVersion: z.literal(apiVersion), status: Status });
  try {
    return Credential.parse(parse(output, { logLevel: 'error' })).status;
  } catch {
    return undefined;
  }
}

function clusterInfo({ server, cluster = {} }: ClientConfig): object {
  const authority = pemOf(cluster['certificate-authority'], cluster['certificate-authority-data']);
  return {
    server: cluster.server ?? server,
    'tls-server-name': cluster['tls-server-name'],
    'insecure-skip-tls-verify': cluster['insecure-skip-tls-verify'] || undefined,
    'certificate-authority-data': authority && Buffer.from(authority).toString('base64'),
    'proxy-url': cluster['proxy-url'],
    'disable-compression': cluster['disable-compression'] || undefined,
    config: cluster.extensions?.find(({ name }) => name === 'client.authentication.k8s.io/exec')?.extension ?? null,
  };
}
