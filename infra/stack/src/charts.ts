import { merged } from './objects/object.ts';
import { canonical } from './render.ts';
import type { Stack } from './stack.ts';

export interface Release {
  /** The name that selects this release in "stack render --values". */
  name: string;
  chart: string;
  version?: string;
  namespace: string;
  values: object;
}

/** Returns the Helm releases that the stack's objects rely on, in the order in which they must be installed. */
export function releasesOf(stack: Stack): Release[] {
  const rook = stack.all('Operator').flatMap(({ helm, namespace, image, kubeletDirPath, ...own }): Release[] => {
    if (!helm) return [];
    const [, repository, tag] = /^(.*?):([^:/]+(?:@.+)?)$/.exec(image ?? '') ?? [];
    const values = {
      ...helm.values,
      image: image && { repository, tag },
      logLevel: own.logLevel,
      enableDiscoveryDaemon: own.discovery,
      discoveryDaemonInterval: own.discoveryInterval,
      hostpathRequiresPrivileged: own.hostPathRequiresPrivileged,
      resources: own.resources,
      nodeSelector: own.nodeSelector,
      tolerations: own.tolerations,
    };
    // The drivers are named here, because the default names in the chart ceph-csi-drivers differ from the names that
    // Rook's StorageClasses use.
    const drivers = ['rbd', 'cephfs', 'nfs', 'nvmeof'].map((type, index) => [
      type,
      { enabled: index < 2, name: `${namespace}.${type}.csi.ceph.com` },
    ]);
    const driverSpecDefaults = {
      imageSet: { name: 'rook-csi-operator-image-set-configmap' },
      nodePlugin: { priorityClassName: 'system-node-critical', kubeletDirPath },
      controllerPlugin: { priorityClassName: 'system-cluster-critical' },
    };
    const csi = merged(
      { operatorConfig: { namespace, driverSpecDefaults }, drivers: Object.fromEntries(drivers) as object },
      helm.csiValues,
    );
    return [
      { name: 'rook', chart: 'rook-ceph', version: helm.version, namespace, values },
      { name: 'rook-csi', chart: 'ceph-csi-drivers', namespace, values: csi },
    ];
  });
  const spirula = stack.all('Spirula').map(({ namespace, values }): Release => {
    const all = [
      ...new Set([...(values.clusterNamespaces ?? []), ...stack.clusters.map((cluster) => cluster.namespace)]),
    ].toSorted();
    return {
      name: 'spirula',
      chart: 'spirula',
      namespace,
      values: { ...values, clusterNamespaces: all.length > 0 ? all : undefined },
    };
  });
  return [...rook, ...spirula].map((release) => ({ ...release, values: canonical(release.values) }));
}
