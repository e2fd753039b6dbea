import { isDeepStrictEqual } from 'node:util';
import type { OsdCluster } from '@spirula/api';
import { Ceph, cephServices, type Credentials, entityOf, Rados } from '@spirula/ceph';
import type { Kube } from '@spirula/kube';
import { credentialsFor } from './credentials.ts';
import type { Keyring } from './keyring.ts';

/** Monitors move and keys are rotated, so both are read again this often. */
const recheckMs = 10_000;
const retryMs = 2000;

export interface Connection {
  ceph: Ceph;
  monHost: string;
  /**
   * Runs `work` with the key that `spec.ceph` leads to. Making keys needs it, since a service's own key may not do
   * that.
   */
  asAdmin: <T>(work: (ceph: Ceph) => Promise<T>) => Promise<T>;
}

interface Open extends Connection {
  credentials: Credentials;
  rados: Rados;
}

interface Entry {
  source: string;
  /**
   * When the monitors and the key are next read. It is Infinity while `attempt` is under way, so that callers share it.
   */
  until: number;
  attempt: Promise<Open>;
  open?: Open;
}

/** One connection for each cluster, shared by everything in the process. */
export class Connections {
  readonly #kube: Kube;
  readonly #keyring?: Keyring;
  readonly #entries = new Map<string, Entry>();

  /** Without a Keyring, each connection uses the key that the OsdCluster's `spec.ceph` leads to. */
  constructor(kube: Kube, keyring?: Keyring) {
    this.#kube = kube;
    this.#keyring = keyring;
  }

  to(cluster: OsdCluster): Promise<Connection> {
    const { metadata, spec } = cluster;
    const keyring = this.#keyring;
    const id = `${metadata.namespace}/${metadata.name}`;
    const source = JSON.stringify(spec.ceph);
    const last = this.#entries.get(id);
    if (last?.open?.rados.closed)
      Object.assign(last, { open: undefined, until: last.until === Infinity ? Infinity : 0 });
    if (last && (last.until === Infinity || (last.source === source && last.until > Date.now()))) return last.attempt;

    const refresh = async (): Promise<Open> => {
      const credentials = await (keyring?.credentialsFor(cluster) ??
        credentialsFor(this.#kube, metadata.namespace, spec.ceph));
      if (last?.open && isDeepStrictEqual(last.open.credentials, credentials)) return last.open;
      const rados = await Rados.connect(credentials).catch((error: unknown) => {
        keyring?.doubt(cluster);
        throw error;
      });
      const ceph = new Ceph(rados);
      await ceph.requireSupported().catch((error: unknown) => {
        void rados.close();
        throw error;
      });
      void last?.open?.rados.close();
      const asAdmin: Connection['asAdmin'] = (work) => keyring?.asAdmin(cluster, work) ?? work(ceph);
      return { credentials, rados, ceph, monHost: credentials.monHost, asAdmin };
    };
    const entry: Entry = { source, until: Infinity, attempt: refresh(), open: last?.open };
    entry.attempt.then(
      (open) => Object.assign(entry, { open, until: Date.now() + recheckMs }),
      () => Object.assign(entry, { until: Date.now() + retryMs }),
    );
    this.#entries.set(id, entry);
    return entry.attempt;
  }

  /** Makes the next use read the monitors and the key again, which may have changed a moment ago. */
  async expire(namespace: string, name: string): Promise<void> {
    const entry = this.#entries.get(`${namespace}/${name}`);
    // An attempt that failed is not expired, so it keeps its delay before the retry.
    await entry?.attempt.then(
      () => (entry.until = 0),
      () => {},
    );
  }

  /**
   * Replaces the key of each service, if services have their own keys, and stores the new keys. Only the provisioner
   * can do this.
   */
  async replaceServiceKeys(cluster: OsdCluster): Promise<void> {
    const keyring = this.#keyring;
    if (!keyring) return;
    await keyring
      .asAdmin(cluster, async (ceph) => {
        for (const service of cephServices) await ceph.replaceKey(entityOf(service));
      })
      .finally(() => keyring.doubtAll());
    await keyring.credentialsFor(cluster);
  }

  /**
   * Closes and drops a cluster's connection, because the cluster no longer exists or the next use must connect anew.
   */
  forget(namespace: string, name: string): void {
    void this.#entries.get(`${namespace}/${name}`)?.open?.rados.close();
    this.#entries.delete(`${namespace}/${name}`);
  }
}
