import { access } from 'node:fs/promises';
import { resolve } from 'node:path';
import { interrupt, Rbd, Restic, type Tools } from '@spirula/backup';
import { credentialsIn } from '@spirula/ceph-access/credentials';
import type { Kube } from '@spirula/kube';
import { UsageError } from '../errors.ts';
import { remark } from '../output.ts';
import type { GlobalOptions } from '../session.ts';

export interface RepositoryOptions extends GlobalOptions {
  repository?: string;
  passwordFile?: string;
}

export interface CephOptions extends RepositoryOptions {
  cephSecret?: string;
  monitors?: string[];
  clusterId?: string[];
}

export async function resticFor({ repository, passwordFile }: RepositoryOptions): Promise<Restic> {
  if (!repository)
    throw new UsageError(
      'Name the repository with --repository or RESTIC_REPOSITORY: a path, or s3:https://HOST/BUCKET.',
    );
  if (/^https?:/.test(repository)) throw new UsageError('Write the address of a bucket as s3:https://HOST/BUCKET.');
  if (!passwordFile && !process.env.RESTIC_PASSWORD && !process.env.RESTIC_PASSWORD_COMMAND)
    throw new UsageError(
      "Give the repository's password with --password-file, RESTIC_PASSWORD_FILE or RESTIC_PASSWORD.",
    );
  if (passwordFile)
    await access(passwordFile).catch(() => {
      throw new UsageError(`The password file ${passwordFile} cannot be read.`);
    });
  // The first signal lets restic unlock and the command clean up. A second one ends it at once.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, interrupt);
  // restic also runs in other folders.
  const location = /^[a-z0-9]+:/.test(repository) ? repository : resolve(repository);
  return new Restic({
    location: location.replace(/(?<=.)\/+$/, ''),
    passwordFile: passwordFile && resolve(passwordFile),
    onLocked: () => remark('Another process has locked the repository. Waiting until it ends or its lock is stale.'),
  });
}

/** The key is passed on in the environment, so that it is in no file and no list of processes. */
async function rbdFor({ cephSecret, monitors, namespace }: CephOptions, connect: () => Kube): Promise<Rbd> {
  // By default rbd waits five minutes for a monitor, and for ever for an OSD.
  const timeouts = '--client-mount-timeout=30 --rados-osd-op-timeout=600';
  if (!cephSecret) return new Rbd({ CEPH_ARGS: `${process.env.CEPH_ARGS ?? ''} ${timeouts}`.trim() });
  const kube = connect();
  const { monHost, user, key } = await credentialsIn(kube, namespace ?? kube.namespace, cephSecret, monitors);
  if (/\s/.test(monHost + user + key))
    throw new Error(`The Secret ${cephSecret} or the monitors' list has white space in a value.`);
  return new Rbd({
    CEPH_CONF: '/dev/null',
    CEPH_ARGS: `--name=${user} --key=${key} --keyring=/dev/null --mon-host=${monHost} ${timeouts}`,
  });
}

/**
 * Without a Secret, rbd uses this machine's settings, and `connect` is not called. It must give the client that the
 * command uses, since a kubeconfig that is read again may name another cluster.
 */
export async function toolsFor(options: CephOptions, connect: () => Kube): Promise<Tools> {
  if (options.monitors && !options.cephSecret) throw new UsageError('--monitors needs --ceph-secret.');
  const restic = await resticFor(options);
  return { restic, rbd: await rbdFor(options, connect), warn: (message) => remark(message) };
}
