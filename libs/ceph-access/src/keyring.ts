import { cephKeysName, digestOf, type OsdCluster } from '@spirula/api';
import { capsOf, Ceph, type CephService, cephServices, type Credentials, entityOf, Rados } from '@spirula/ceph';
import { type Kube, retryOnConflict, Secret } from '@spirula/kube';
import { z } from 'zod';
import { credentialsFor, monitorsFor } from './credentials.ts';

/** Ceph is asked this often whether the keys are still as they were made. */
const verifyMs = 600_000;

/** One entry of a service's Secret, stored under the name of the OsdCluster. `source` is a digest of `spec.ceph`. */
const Entry = z.object({ key: z.string(), source: z.string() });
const sourceOf = ({ spec }: OsdCluster): string => digestOf(JSON.stringify(spec.ceph));

/** Gives a service a Ceph key of its own, which can run only that service's commands. */
export class Keyring {
  readonly #kube: Kube;
  readonly #service: CephService;
  readonly #mints: boolean;
  readonly #verified = new Map<string, number>();

  /**
   * A Keyring with `mints` set creates every service's key, using the key that the OsdCluster's `spec.ceph` leads to.
   */
  constructor(kube: Kube, service: CephService, { mints }: { mints: boolean }) {
    this.#kube = kube;
    this.#service = service;
    this.#mints = mints;
  }

  async credentialsFor(cluster: OsdCluster): Promise<Credentials> {
    const { namespace, uid } = cluster.metadata;
    const monHost = await monitorsFor(this.#kube, namespace, cluster.spec.ceph);
    let key = await this.#stored(cluster);
    if (this.#mints && (key === undefined || Date.now() - (this.#verified.get(uid) ?? 0) > verifyMs)) {
      await this.#mint(cluster);
      this.#verified.set(uid, Date.now());
      key = await this.#stored(cluster);
    }
    if (key === undefined)
      throw new Error(`The provisioner has not put a Ceph key in the Secret ${cephKeysName(this.#service)} yet`);
    return { monHost, user: entityOf(this.#service), key };
  }

  /**
   * Makes the next use verify the cluster's keys. It is called after a connection fails, as happens once a key is gone.
   */
  doubt({ metadata }: OsdCluster): void {
    this.#verified.delete(metadata.uid);
  }

  /**
   * Makes the next use verify the keys of every cluster. It is called after the services' keys have been replaced,
   * since other OsdClusters on the same Ceph cluster have the same keys.
   */
  doubtAll(): void {
    this.#verified.clear();
  }

  /**
   * Runs `work` with the key that `spec.ceph` leads to, because managing keys needs more capabilities than any
   * service's own key has. The connection lasts only as long as `work`.
   */
  async asAdmin<T>({ metadata, spec }: OsdCluster, work: (ceph: Ceph) => Promise<T>): Promise<T> {
    const rados = await Rados.connect(await credentialsFor(this.#kube, metadata.namespace, spec.ceph));
    return work(new Ceph(rados)).finally(() => rados.close());
  }

  async #stored(cluster: OsdCluster): Promise<string | undefined> {
    const { namespace, name } = cluster.metadata;
    const text = (await this.#kube.get(Secret, namespace, cephKeysName(this.#service)))?.data[name];
    try {
      const { key, source } = Entry.parse(JSON.parse(text ?? ''));
      return source === sourceOf(cluster) ? key : undefined;
    } catch {
      return undefined;
    }
  }

  #mint(cluster: OsdCluster): Promise<void> {
    const { namespace, name } = cluster.metadata;
    return this.asAdmin(cluster, async (ceph) => {
      await ceph.requireSupported();
      for (const service of cephServices) {
        const key = await ceph.keyWithCaps(entityOf(service), capsOf(service)).catch((cause: unknown) => {
          const fix = 'If the key of spec.ceph may not make keys, set cephKeys.perService to false in the chart';
          throw new Error(`The Ceph key of the ${service} could not be made. ${fix}`, { cause });
        });
        const stringData = { [name]: JSON.stringify({ key, source: sourceOf(cluster) }) };
        const metadata = { name: cephKeysName(service), namespace };
        await retryOnConflict(async () => {
          const secret = await this.#kube.get(Secret, namespace, metadata.name);
          if (!secret) await this.#kube.create(Secret, { metadata, stringData });
          else if (secret.data[name] !== stringData[name]) await this.#kube.patch(Secret, secret, { stringData });
        });
      }
    });
  }
}
