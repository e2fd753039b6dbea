import { isIP } from 'node:net';
import { csiConfigMaps, StringMap } from '@spirula/api';
import type { RbdImage } from '@spirula/ceph';
import { ConfigMap, isForbidden, type Kube } from '@spirula/kube';
import { z } from 'zod';

/** The `spec.csi` of a PersistentVolume. */
export const CsiSource = z.object({
  driver: z.string(),
  volumeHandle: z.string().default(''),
  volumeAttributes: StringMap.default({}),
  nodeStageSecretRef: z.object({ namespace: z.string().optional() }).optional(),
});
export type CsiSource = z.infer<typeof CsiSource>;

/** Where the image of an RBD volume is. `why` is a clause that says what is missing. */
export type ImageLocation =
  | { in: 'thisCluster'; image: RbdImage }
  | { in: 'anotherCluster' }
  | { in: 'unknown'; why: string };

/** The Ceph cluster in which images are looked for. */
export interface CephIdentity {
  /** The Kubernetes namespace of the cluster, which Rook uses as its clusterID. */
  namespace: string;
  /** Further clusterIDs that a person has declared to mean this cluster. */
  clusterIds?: string[];
  monHost: string;
  fsid(): Promise<string>;
  hasImage(image: RbdImage): Promise<boolean>;
}

const radosNamespace = z.string().optional();
/** The schema of Ceph-CSI's configuration. Older releases have the RADOS namespace beside `rbd`, and not under it. */
const Config = z.array(
  z.object({
    clusterID: z.string().optional(),
    monitors: z.array(z.string()).nullish(),
    radosNamespace,
    rbd: z.object({ radosNamespace }).nullish(),
  }),
);
type Config = z.infer<typeof Config>;

/** The handle of a volume that Ceph-CSI made: a version, the clusterID with its length, the pool's id, and a uuid. */
const madeHandle = /^[\da-f]{4}-[\da-f]{4}-.+-[\da-f]{16}-([\da-f-]{36})$/;
const rbdDriver = /^(?:(.+)\.)?rbd\.csi\.ceph\.com$/;

/**
 * Whether a volume belongs to Ceph-CSI's RBD driver. The driver can be installed under any name, and is then recognized
 * by the attributes that it writes in a volume.
 */
export function isRbd({ driver, volumeAttributes: { clusterID, journalPool, imageFeatures } }: CsiSource): boolean {
  if (driver.endsWith('.csi.ceph.com')) return rbdDriver.test(driver);
  return clusterID !== undefined && (journalPool ?? imageFeatures) !== undefined;
}

/** Returns each monitor's host, with its port unless that is one of the two standard ports, 3300 and 6789. */
function monitorsIn(text: string): string[] {
  const addresses = text.replaceAll(/\bv[12]:|\/\d+/g, '').split(/[\s,;]+/);
  return addresses.filter(Boolean).map((address) => address.replaceAll(/[[\]]/g, '').replace(/:(3300|6789)$/, ''));
}

const isNumeric = (monitor: string): boolean => isIP(monitor) !== 0 || isIP(monitor.replace(/:\d+$/, '')) !== 0;

/**
 * Finds the RBD images behind Ceph-CSI's volumes. A clusterID is any text that the driver's configuration maps to
 * monitors and a RADOS namespace, so it says nothing by itself. Each configuration is read once in this object's life.
 */
export class CsiImages {
  readonly #kube: Pick<Kube, 'get'>;
  readonly #ceph: CephIdentity;
  readonly #configs = new Map<string, Promise<Config>>();

  constructor(kube: Pick<Kube, 'get'>, ceph: CephIdentity) {
    this.#kube = kube;
    this.#ceph = ceph;
  }

  /** Locates the image of a volume for which `isRbd` is true. Throws if Kubernetes or Ceph does not answer. */
  async locate(source: CsiSource): Promise<ImageLocation> {
    const { volumeHandle, volumeAttributes: attributes } = source;
    const { clusterID = '', pool, imageName, volumeNamePrefix = 'csi-vol-' } = attributes;
    const isStatic = /^(1|t|true)$/i.test(attributes.staticVolume ?? '');
    const uuid = isStatic ? undefined : madeHandle.exec(volumeHandle)?.[1];
    const name =
      isStatic && attributes.migration !== 'true' ? volumeHandle : (imageName ?? (uuid && volumeNamePrefix + uuid));
    if (!pool || !name) return { in: 'unknown', why: 'it names no pool or no image' };

    const entries = (await this.#configFor(source)).filter((entry) => entry.clusterID === clusterID);
    const ours = monitorsIn(this.#ceph.monHost);
    const monitorsOf = ({ monitors }: Config[number]): string[] => monitorsIn(monitors?.join() ?? '');
    const match = entries.find((entry) => monitorsOf(entry).some((monitor) => ours.includes(monitor)));
    const entry = match ?? entries[0];
    const configured = entry && (entry.rbd?.radosNamespace || entry.radosNamespace || '');
    // The driver takes the RADOS namespace from its configuration, and notes it in the volumes that it makes.
    const image = { pool, namespace: configured ?? (isStatic ? '' : (attributes.radosNamespace ?? '')), name };
    const here = { in: 'thisCluster', image } as const;

    if (match || clusterID === this.#ceph.namespace || this.#ceph.clusterIds?.includes(clusterID)) return here;
    if ((entry || !isStatic) && clusterID === (await this.#ceph.fsid())) return here;
    // Only IP addresses prove another cluster, since a monitor that is given by host name may still be this cluster's.
    const theirs = entries.flatMap(monitorsOf);
    if (theirs.length > 0 && [...theirs, ...ours].every(isNumeric)) return { in: 'anotherCluster' };
    // An image that is named after the volume's uuid can only be this volume's. An image that a person named may share
    // its name with an unrelated image in this cluster.
    if (uuid !== undefined) return (await this.#ceph.hasImage(image)) ? here : { in: 'anotherCluster' };
    return { in: 'unknown', why: `no configuration of Ceph-CSI gives this cluster's monitors for "${clusterID}"` };
  }

  /**
   * Reads the Ceph-CSI configuration that applies to a volume. Anyone can make a ConfigMap of these names in a
   * namespace of their own, so only the cluster's namespace and the namespaces that the volume points to are read. Rook
   * puts its operator's namespace before the driver's name, and a driver's Secret is usually in the driver's namespace.
   */
  async #configFor({ driver, nodeStageSecretRef }: CsiSource): Promise<Config> {
    const places = [rbdDriver.exec(driver)?.[1], nodeStageSecretRef?.namespace, this.#ceph.namespace];
    const configs = [...new Set(places)].flatMap((namespace) => {
      if (!namespace) return [];
      const config = this.#configs.get(namespace) ?? this.#read(namespace);
      this.#configs.set(namespace, config);
      return [config];
    });
    return (await Promise.all(configs)).flat();
  }

  async #read(namespace: string): Promise<Config> {
    const configs = Object.entries(csiConfigMaps).map(async ([name, key]) => {
      const map = await this.#kube.get(ConfigMap, namespace, name).catch((error: unknown) => {
        if (!isForbidden(error)) throw error;
      });
      try {
        return Config.parse(JSON.parse(map?.data[key] ?? '[]'));
      } catch {
        // The driver cannot parse this ConfigMap either, so it is not the configuration in use.
        return [];
      }
    });
    return (await Promise.all(configs)).flat();
  }
}
