import { z } from 'zod';
import { type Findings, later, readMap, readValue } from './reader.ts';
import { flag, text } from './scalars.ts';

/** The annotation by which a pod asks Multus for networks. */
export const multusAnnotation = 'k8s.v1.cni.cncf.io/networks';

/** An entry of the Multus annotation. An entry without a namespace means the pod's own namespace. */
export const Attachment = z.looseObject({ name: z.string().min(1), namespace: z.string().optional() });
export type Attachment = z.infer<typeof Attachment>;

export interface Network {
  host: boolean;
  /** The command-line flags for ceph-osd. */
  flags: string[];
  multus?: { public?: Attachment; cluster?: Attachment };
}

function parseSelector(selector: string): unknown {
  if (!/^[[{]/.test(selector)) {
    const [, namespace, name, link] = /^(?:([^/@, ]+)\/)?([^/@, ]+)(?:@([^/@, ]+))?$/.exec(selector) ?? [];
    return { name, namespace, interface: link };
  }
  try {
    const [only, second] = [JSON.parse(selector) as unknown].flat();
    return second === undefined ? only : undefined;
  } catch {
    return undefined;
  }
}

const Selector = text.transform((selector, context) => {
  const parsed = Attachment.safeParse(parseSelector(selector.trim()));
  if (parsed.success) return parsed.data;
  context.addIssue(`${selector} does not name one network. Write NAME, NAMESPACE/NAME or Multus' JSON for one`);
  return z.NEVER;
});

function readSelectors(raw: unknown, path: string, found: Findings): Network['multus'] {
  const selectors = readMap(raw, path, { public: later, cluster: later }, found);
  if (Object.keys(selectors).length === 0)
    found.errors.push({ path, message: 'The provider multus needs a public or a cluster network here.' });
  const read = (name: 'public' | 'cluster'): Attachment | undefined =>
    selectors[name] === undefined ? undefined : readValue(selectors[name], `${path}.${name}`, Selector, found);
  return { public: read('public'), cluster: read('cluster') };
}

export function readNetwork(raw: unknown, path: string, found: Findings): Network {
  const fields = {
    provider: z.enum(['host', 'multus'], 'Expected "host", "multus", or no provider for the pod network'),
    selectors: later,
    hostNetwork: flag,
    ipFamily: z.enum(['IPv4', 'IPv6']),
    dualStack: flag,
    connections: z.object({ requireMsgr2: flag.optional() }),
  };
  // Rook puts address ranges, encryption and compression in Ceph's own settings, where OSDs find them.
  const values = readMap(raw, path, fields, found, { addressRanges: '', multiClusterService: '' });
  const multus = values.provider === 'multus' ? readSelectors(values.selectors, `${path}.selectors`, found) : undefined;
  const host = values.provider === 'host' || (values.hostNetwork === true && !multus);
  const ipv6 = values.dualStack === true || values.ipFamily === 'IPv6';
  return {
    host,
    flags: [
      ...(host ? [] : ['--ms-learn-addr-from-peer=false']),
      ...(ipv6 ? [`--ms-bind-ipv4=${values.dualStack === true}`, '--ms-bind-ipv6=true'] : []),
      ...(values.connections?.requireMsgr2 ? ['--ms-bind-msgr1=false'] : []),
    ],
    ...(multus && { multus }),
  };
}

/** The Multus networks of a pod. Only OSDs talk to each other, so no other pod joins the cluster network. */
export function attachmentsOf({ multus }: Network, pod: 'osd' | 'prepareosd'): Attachment[] {
  return [multus?.public ?? [], (pod === 'osd' && multus?.cluster) || []].flat();
}
