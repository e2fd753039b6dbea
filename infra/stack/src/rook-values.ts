import { z } from 'zod';

const [text, flag, count] = [z.string(), z.boolean(), z.int().min(0)];
const strings = z.record(text, text);
const object = z.record(text, z.unknown());
const image = z.strictObject({ repository: text, tag: text }).partial();

/** The values of the chart rook-ceph, except the values that the Operator part sets through its own fields. */
export const RookValues = z
  .strictObject({
    crds: z.strictObject({ enabled: flag }),
    unreachableNodeTolerationSeconds: count,
    currentNamespaceOnly: flag,
    reconcileConcurrentClusters: count,
    operatorPodLabels: strings,
    annotations: strings,
    rbacEnable: flag,
    rbacAggregate: z.strictObject({ enableOBCs: flag }),
    priorityClassName: text,
    containerSecurityContext: object,
    allowLoopDevices: flag,
    monRunAsRoot: flag,
    deleteUnusedCrushRules: flag,
    'ceph-csi-operator': object,
    csi: z
      .strictObject({
        installCsiOperator: flag,
        cephcsi: image,
        registrar: image,
        provisioner: image,
        snapshotter: image,
        attacher: image,
        resizer: image,
        csiAddons: image,
        serviceMonitor: object,
      })
      .partial(),
    cephCommandsTimeoutSeconds: text,
    useOperatorHostNetwork: flag,
    scaleDownOperator: flag,
    discover: object,
    discoverDaemonUdev: text,
    customHostnameLabel: text,
    enforceHostNetwork: flag,
    disableDeviceHotplug: flag,
    revisionHistoryLimit: count,
    imagePullSecrets: z.array(z.strictObject({ name: text })),
    enableOBCWatchOperatorNamespace: flag,
    obcProvisionerNamePrefix: text,
    obcAllowAdditionalConfigFields: text,
    monitoring: z.strictObject({ enabled: flag }),
  })
  .partial();
