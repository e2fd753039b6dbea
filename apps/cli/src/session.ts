import {
  deploymentName,
  isFinal,
  isForecast,
  notEnded,
  OsdCluster,
  osdIdsOf,
  OsdNode,
  OsdOperation,
  type OsdRecord,
  ownLabels,
  recordOf,
} from '@spirula/api';
import { Deployment, isNotFound, Kube, type KubeconfigFlags } from '@spirula/kube';
import { UsageError } from './errors.ts';

export interface GlobalOptions extends KubeconfigFlags {
  namespace?: string;
  cluster?: string;
  output?: 'json' | 'text';
}

/** The OsdCluster that a command is about, together with the Kubernetes client that reaches it. */
export class Session {
  readonly kube: Kube;
  readonly cluster: OsdCluster;
  readonly name: string;
  readonly namespace: string;

  private constructor(kube: Kube, cluster: OsdCluster) {
    this.kube = kube;
    this.cluster = cluster;
    this.name = cluster.metadata.name;
    this.namespace = cluster.metadata.namespace;
  }

  static async open(options: GlobalOptions): Promise<Session> {
    const kube = Kube.fromEnvironment(options);
    const namespace = options.namespace ?? kube.namespace;
    const clusters = await kube.list(OsdCluster, namespace).catch((error: unknown) => {
      throw isNotFound(error)
        ? new Error('Spirula is not installed in this cluster: it has no OsdCluster resource.')
        : error;
    });
    const names = clusters.map(({ metadata }) => metadata.name);
    const [cluster, second] = clusters.filter(({ metadata }) => (options.cluster ?? metadata.name) === metadata.name);
    if (second)
      throw new UsageError(`${namespace} has several OsdClusters: ${names.join(', ')}. Choose one with --cluster.`);
    if (cluster) return new Session(kube, cluster);
    if (names.length > 0)
      throw new Error(`There is no OsdCluster ${options.cluster} in ${namespace}. It has: ${names.join(', ')}.`);
    const everywhere = await kube.list(OsdCluster, '').catch(() => []);
    const [only, another] = everywhere.filter(({ metadata }) => (options.cluster ?? metadata.name) === metadata.name);
    if (only && !another && options.namespace === undefined) return new Session(kube, only);
    const elsewhere = (only ?? everywhere[0])?.metadata.namespace;
    throw new Error(
      `There is no OsdCluster in the namespace ${namespace}. ${elsewhere ? `Try -n ${elsewhere}.` : 'Apply one first.'}`,
    );
  }

  nodes(): Promise<OsdNode[]> {
    return this.kube.list(OsdNode, this.namespace, ownLabels(this.name));
  }

  async runningOperations(osd?: number): Promise<OsdOperation[]> {
    const all = await this.kube.list(OsdOperation, this.namespace, notEnded);
    return all
      .filter(({ spec, status }) => spec.cluster === this.name && !isFinal(status.phase) && !isForecast(spec))
      .filter((operation) => osd === undefined || osdIdsOf(operation).includes(osd))
      .toSorted((a, b) => a.metadata.creationTimestamp.localeCompare(b.metadata.creationTimestamp));
  }

  async osd(id: number): Promise<OsdRecord | undefined> {
    const deployment = await this.kube.get(Deployment, this.namespace, deploymentName(this.name, id));
    if (deployment) return recordOf(deployment);
    return (await this.nodes()).flatMap(({ status }) => status.osds ?? []).find((osd) => osd.id === id);
  }

  notRun(id: number): Error {
    return new Error(`The OsdCluster ${this.name} runs no osd.${id}. "spirula disks" lists those that it does.`);
  }
}

/** Returns the id in a word such as osd.3, osd3 or 3. */
export function osdIdIn(text: string): number | undefined {
  const digits = /^(?:osd[.-]?)?(\d{1,9})$/i.exec(text)?.[1];
  return digits === undefined ? undefined : Number(digits);
}

export function parseOsd(text: string): number {
  const id = osdIdIn(text);
  if (id === undefined) throw new UsageError(`"${text}" is not an OSD. Write it as osd.3.`);
  return id;
}
