import { fitName, ownLabels, Writer } from '@spirula/api';
import { ConfigMap, type Kube, ownerReference } from '@spirula/kube';
import { z } from 'zod';
import { Node } from '../kinds.ts';

// The RBD clients that Ceph has shown for a node are kept in one ConfigMap for each cluster and node, with a key for
// each PersistentVolume. They must be recorded, because Ceph forgets a client 30 s after its node dies, which is before
// Kubernetes notices.

const app = 'spirula-clients';

const RecordedClient = Writer.extend({ node: z.string(), bootId: z.string() });
/** The client through which a node wrote to a volume, in one boot of the node and while certain pods ran. */
export type RecordedClient = z.infer<typeof RecordedClient>;

export interface RecordName {
  namespace: string;
  cluster: string;
  node: string;
}

const nameOf = ({ cluster, node }: RecordName): string => fitName(`spirula-clients.${cluster}.${node}`, 253);

/**
 * Parses the clients in a record. An entry that cannot be parsed proves nothing, so it is skipped and later
 * rewritten.
 */
export function clientsIn(record: ConfigMap | undefined): RecordedClient[] {
  return Object.values(record?.data ?? {}).flatMap((text) => {
    try {
      return [RecordedClient.parse(JSON.parse(text))];
    } catch {
      return [];
    }
  });
}

export const readRecord = (kube: Kube, name: RecordName): Promise<ConfigMap | undefined> =>
  kube.get(ConfigMap, name.namespace, nameOf(name));

/** Returns the clients that are recorded for every node of a cluster. */
export async function allRecordedClients(kube: Kube, namespace: string, cluster: string): Promise<RecordedClient[]> {
  return (await kube.list(ConfigMap, namespace, ownLabels(cluster, app))).flatMap(clientsIn);
}

/** Writes a node's record, unless `stored` already has the same content. The write fails if `stored` is out of date. */
export async function writeRecord(
  kube: Kube,
  name: RecordName,
  node: Node,
  stored: ConfigMap | undefined,
  recordedClients: RecordedClient[],
): Promise<void> {
  const data = Object.fromEntries(
    recordedClients.map((one) => [one.volume, JSON.stringify(RecordedClient.parse(one))]),
  );
  const before = stored?.data ?? {};
  if (Object.keys({ ...before, ...data }).every((volume) => before[volume] === data[volume])) return;
  const metadata = {
    name: nameOf(name),
    namespace: name.namespace,
    labels: ownLabels(name.cluster, app),
    // The record is deleted with its Node. A node without a Node object cannot be evacuated, and an evacuation that has
    // begun has its own copy of the clients.
    ownerReferences: [ownerReference(Node, node)],
  };
  if (!stored) await kube.create(ConfigMap, { metadata, data });
  else if (recordedClients.length > 0) await kube.replace(ConfigMap, stored, { metadata, data });
  else await kube.remove(ConfigMap, stored, 'Background');
}
