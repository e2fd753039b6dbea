import { agentAccount, rookOsdAccount } from '@spirula/api';
import { type Kube, ServiceAccount } from '@spirula/kube';

/** The service account and pull secrets that Rook's OSD pods get, and that Spirula's pods should have too. */
export interface PodAccess {
  serviceAccountName?: string;
  imagePullSecrets?: { name: string }[];
}

const keepMs = 30_000;

/** Caches each namespace's `PodAccess` for a short time, since every pass needs it and it hardly ever changes. */
export class PodAccessCache {
  readonly #known = new Map<string, { until: number; access: PodAccess }>();

  async of(kube: Kube, namespace: string): Promise<PodAccess> {
    const known = this.#known.get(namespace);
    if (known && known.until > Date.now()) return known.access;
    const access = podAccessOf(await kube.list(ServiceAccount, namespace));
    this.#known.set(namespace, { until: Date.now() + keepMs, access });
    return access;
  }
}

/**
 * A pod that runs both Ceph's image and Spirula's needs the pull secrets of both, and Kubernetes adds a service
 * account's pull secrets only to a pod that lists none. So the pod lists them all: those of Rook's account, the agent's
 * account, and the namespace's default account.
 */
export function podAccessOf(accounts: ServiceAccount[]): PodAccess {
  if (!accounts.some(({ metadata }) => metadata.name === rookOsdAccount)) return {};
  const names = accounts
    .filter(({ metadata }) => [rookOsdAccount, agentAccount, 'default'].includes(metadata.name))
    .flatMap(({ imagePullSecrets }) => imagePullSecrets.flatMap(({ name }) => name || []));
  const imagePullSecrets = [...new Set(names)].toSorted().map((name) => ({ name }));
  return { serviceAccountName: rookOsdAccount, ...(names.length > 0 && { imagePullSecrets }) };
}
