import { type OsdRecord, osdNames, rookDeploymentName, someOf } from '@spirula/api';
import { knowsNewCipher, parseVersion } from '@spirula/ceph/version';
import { entryFor, type Host, hostnameOf, rookClaims } from '@spirula/disks';
import { dig, pinsOldCipher, rookHazards, type Settings } from '@spirula/storage-spec';
import { type Check, passed, problem, warning } from './check.ts';

export interface Coexistence {
  rook: Record<string, unknown>;
  settings: Settings;
  hosts: Host[];
  own: OsdRecord[];
  /** The ids of the OSDs that Rook has Deployments for, except the OSDs that are being adopted or released. */
  rookIds: number[];
  /** The Ceph versions that the OSDs run. */
  versions: string[];
  namespace: string;
}

const setting = (path: string, value: string): string =>
  `In the CephCluster, and in Helm or Git, set spec.${path}: ${value}`;

/**
 * Checks that Rook's settings leave Spirula's OSDs alone. While Spirula has no OSDs and its spec asks for none, a
 * harmful setting is only a warning of what must change before the switch to Spirula.
 */
export function checkRook({ rook, settings, hosts, own, rookIds, versions, namespace }: Coexistence): Check[] {
  const at = (path: string): unknown => dig(rook, ...path.split('.'));
  const nodes = new Set([
    ...hosts
      .filter(
        (host) => entryFor(settings, host) && rookClaims(settings, { node: host.name, hostname: hostnameOf(host) }),
      )
      .map(({ name }) => name),
    ...own.filter((osd) => osd.deviceSet === undefined && rookClaims(settings, osd)).flatMap(({ node }) => node ?? []),
  ]);
  const sets = new Set([
    ...settings.storage.deviceSets.map(({ name }) => name),
    ...own.flatMap(({ deviceSet }) => deviceSet ?? []),
  ]);
  const shared = [...sets.intersection(settings.rookDeviceSets)];
  const twice = own.filter(({ id }) => rookIds.includes(id)).map(({ id }) => id);
  const inUse =
    own.length + sets.size + settings.storage.nodes.size + settings.storage.nodeGroups.length > 0 ||
    settings.storage.useAllNodes;
  const fault = inUse ? problem : warning;
  const old = versions.filter((text) => !knowsNewCipher(parseVersion(text) ?? [0, 0, 0]));

  const checks = [
    settings.rookNodes === 'all'
      ? fault(
          'storage.useAllNodes',
          'Rook takes the disks of every node, and starts any OSD that it finds there.',
          `${setting('storage.useAllNodes', 'false')}, and list its own nodes.`,
        )
      : nodes.size > 0 &&
        problem(
          'storage.nodes',
          `Rook also claims ${someOf([...nodes])}.`,
          "Take each out of the CephCluster's spec.storage.nodes, or out of the OsdCluster.",
        ),
    shared.length > 0 &&
      problem(
        'storage.storageClassDeviceSets',
        `Rook also claims ${someOf(shared)}.`,
        "Take each out of the CephCluster's spec.storage.storageClassDeviceSets, or out of the OsdCluster.",
      ),
    twice.length > 0 &&
      problem(
        'deployments',
        `Rook also has a Deployment for ${osdNames(twice)}.`,
        `With the node or set out of Rook's spec, run "kubectl delete deployment -n ${namespace} ${twice.map(rookDeploymentName).join(' ')}".`,
      ),
    at('storage.useAllDevices') === true &&
      warning(
        'storage.useAllDevices',
        'Rook takes every blank disk of any node that is released to it.',
        `${setting('storage.useAllDevices', 'false')}, and list its devices.`,
      ),
    ...rookHazards.map(
      ([path, harm, safe]) => Boolean(at(path)) && fault(path, `Rook would ${harm}.`, `${setting(path, safe)}.`),
    ),
    old.length > 0 &&
      !pinsOldCipher(rook) &&
      warning(
        'security.cephx.daemon.keyType',
        `An upgrade to Ceph 19.2.6, 20.2.4 or later makes Rook switch to a cipher that OSDs on ${old.join(', ')} do not know.`,
        `${setting('security.cephx.daemon.keyType', 'aes')} before that upgrade, and remove it once the OSDs have followed.`,
      ),
    at('disruptionManagement.managePodBudgets') === false &&
      warning(
        'disruptionManagement.managePodBudgets',
        "Rook does not guard its own daemons against drains, and Spirula's budget covers only its own OSDs.",
        `${setting('disruptionManagement.managePodBudgets', 'true')}.`,
      ),
  ].filter((check) => check !== false);
  return checks.length > 0 ? checks : [passed('rook', "Rook's settings leave Spirula's OSDs alone.")];
}
