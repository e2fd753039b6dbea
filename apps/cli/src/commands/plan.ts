import { type Device, type Finding, formatBytes, OsdNode, plural } from '@spirula/api';
import {
  entryFor,
  type History,
  historyOf,
  type Host,
  hostnameLabel,
  hostOf,
  Inventory,
  judgeVolumes,
  type NodePlan,
  planNode,
  unknownNodes,
  volumesOn,
} from '@spirula/disks';
import { CephCluster, Kube, listVolumes, Node, NoKubeconfigError } from '@spirula/kube';
import { messageOf } from '@spirula/runtime';
import { allErrors, dig, type Settings } from '@spirula/storage-spec';
import { UsageError } from '../errors.ts';
import { readDisksFile } from '../files/disks-file.ts';
import { readSpecFile, type SpecFile } from '../files/spec-file.ts';
import { bytesToFill, effectLines, type LiveEffects, liveEffects } from '../live-effects.ts';
import { findingLines, remark, show, table } from '../output.ts';
import type { GlobalOptions } from '../session.ts';

export interface PlanOptions extends GlobalOptions {
  filename: string;
  disks?: string[];
  offline?: boolean;
}

interface KnownNode {
  host: Host;
  /** The node's block devices. The field is absent if nothing is known of the node's disks. */
  devices?: Device[];
  history?: History;
}

interface Known {
  settings: Settings;
  nodes: KnownNode[];
  warnings: Finding[];
  effects?: LiveEffects;
}

export async function plan(options: PlanOptions): Promise<void> {
  const file = await readSpecFile(options.filename, options.cluster);
  const live = options.disks || options.offline ? undefined : await fromCluster(file, options);
  const {
    settings,
    nodes,
    warnings: sourceWarnings,
    effects,
  } = live ?? (await fromFiles(file.settings, options.disks ?? []));
  const errors = allErrors(settings);
  const plans = nodes
    .toSorted((a, b) => a.host.name.localeCompare(b.host.name, 'en', { numeric: true }))
    .map(({ host, devices, history }) => ({
      name: host.name,
      plan: devices && planNode(settings, host, devices, history),
    }));
  const warnings = [...settings.warnings, ...sourceWarnings, ...plans.flatMap((node) => node.plan?.warnings ?? [])];
  const deviceSets = settings.storage.deviceSets.map(
    ({ name, count, encrypted, portable, templates, existingClaim }) => ({
      name,
      osds: count,
      encrypted,
      portable,
      claims:
        existingClaim ??
        Object.entries(templates)
          .map(([role, { spec }]) => `${role} ${spec.resources.requests.storage}`)
          .join(', '),
    }),
  );

  const newDisks = plans.flatMap((node) => node.plan?.disks ?? []).filter(({ create }) => create);
  const fillBytes =
    effects &&
    bytesToFill(
      effects,
      newDisks.reduce((sum, { device }) => sum + (device.sizeBytes ?? 0), 0),
    );
  const view = {
    nodes: plans.map((node) => ({ name: node.name, disks: diskViews(node.plan) })),
    warnings,
    ...(effects && { restarts: effects.restarts, fillBytes }),
    ...(deviceSets.length > 0 && { deviceSets }),
    ...(errors.length > 0 && { errors }),
  };
  const fresh = plans
    .flatMap((node) => node.plan?.disks ?? [])
    .reduce((sum, { create }) => sum + (create?.count ?? 0), 0);
  const unchecked = plans.flatMap((node) => node.plan?.disks ?? []).filter((disk) => disk.unchecked).length;
  const more = unchecked > 0 ? ` and ${plural(unchecked, 'device')} that cannot be checked offline` : '';
  const unknown = plans.filter((node) => !node.plan).map(({ name }) => name);
  const blind =
    plans.length === 0 && (settings.storage.useAllNodes || settings.storage.nodeGroups.length > 0)
      ? ['any node']
      : unknown;
  show(options, view, () => [
    ...block(
      ['NODE', 'PATH', 'SIZE', 'USE', 'OSDS', 'REASON'],
      plans.flatMap((node) => diskRows(node.name, node.plan)),
    ),
    ...block(
      ['DEVICE SET', 'OSDS', 'ENCRYPTED', 'PORTABLE', 'CLAIMS'],
      deviceSets.map((set) => [set.name, set.osds, String(set.encrypted), String(set.portable), set.claims]),
    ),
    ...(effects ? effectLines(effects, fillBytes ?? 0) : []),
    ...findingLines('warning', warnings),
    ...(blind.length > 0
      ? [
          `Nothing is known of the disks of ${blind.join(', ')}. Pass --disks NODE=FILE, with the output of "lsblk --json --output-all".`,
        ]
      : []),
    `${plans.length > unknown.length ? `${plural(fresh, 'new OSD')} on nodes${more}, ` : ''}${plural(warnings.length, 'warning')}, ${plural(errors.length, 'error')}.`,
  ]);
  refuseErrors(errors);
}

export function refuseErrors(errors: Finding[]): void {
  if (errors.length > 0) throw new UsageError(['The spec is refused.', ...findingLines('error', errors)].join('\n'));
}

function block(header: string[], rows: Parameters<typeof table>[1]): string[] {
  return rows.length > 0 ? [...table(header, rows), ''] : [];
}

interface DiskView {
  path: string;
  use: string;
  reason: string;
  osds: number;
  encrypted: boolean;
  metadataDevice: string | null;
}

function diskViews(node: NodePlan | undefined): DiskView[] {
  const disks = node?.disks ?? [];
  return disks.map(({ device, use, reason, existing, create }) => {
    const held = use === 'data' ? existing : [];
    const current = disks.find((other) => other.device.id === held[0]?.metadataDisk?.id && other.use === 'metadata');
    return {
      path: device.path,
      use,
      reason,
      osds: create?.count ?? held.length,
      encrypted: create?.osdSettings.encrypted ?? held.some((osd) => osd.encrypted),
      metadataDevice: (create?.metadataDevice ?? current?.device)?.path ?? null,
    };
  });
}

function diskRows(name: string, node: NodePlan | undefined): Parameters<typeof table>[1] {
  return diskViews(node).map(({ path, use, osds, reason, encrypted, metadataDevice }, index) => {
    const { device, create } = node?.disks[index] ?? {};
    const size = create?.databaseBytes === undefined ? '' : ` of ${formatBytes(create.databaseBytes)}`;
    const details = [reason, encrypted && 'encrypted', metadataDevice && `database${size} on ${metadataDevice}`].filter(
      Boolean,
    );
    return [
      name,
      path,
      device?.sizeBytes === undefined ? undefined : formatBytes(device.sizeBytes),
      use,
      osds || undefined,
      details.join('; '),
    ];
  });
}

async function fromFiles(settings: Settings, arguments_: string[]): Promise<Known> {
  const files = await Promise.all(arguments_.map(readDisksFile));
  const devices = new Map(files.map((file) => [file.node, file.devices]));
  if (devices.size < files.length) throw new UsageError('--disks names a node twice. Give one file for each node.');
  const warnings = files.flatMap((file) => file.warnings);
  const { all, osd } = settings.placement;
  if (files.length > 0 && (all.nodeAffinity ?? osd.nodeAffinity)) {
    const path = settings.storage.path.replace(/storage$/, 'placement');
    warnings.push({
      path,
      message: "Without a cluster the nodes' labels are unknown, so every node is taken to match the affinity.",
    });
  }
  for (const { path } of files.length > 0 ? settings.storage.nodeGroups : [])
    warnings.push({
      path,
      message: "Without a cluster the nodes' labels are unknown, so no node is taken to be in this group.",
    });
  const nodes = [...new Set([...settings.storage.nodes.keys(), ...devices.keys()])].map((name) => ({
    host: { name, labels: { [hostnameLabel]: name }, ready: true, cordoned: false, taints: [] },
    devices: devices.get(name),
  }));
  return { settings: { ...settings, placement: { all: {}, osd: {}, prepareosd: {} } }, nodes, warnings };
}

/** Reads the nodes and their disks from the Kubernetes cluster. Returns undefined if there is no cluster to ask. */
async function fromCluster(file: SpecFile, options: PlanOptions): Promise<Known | undefined> {
  try {
    const kube = Kube.fromEnvironment(options);
    const namespace = options.namespace ?? file.namespace ?? kube.namespace;
    // A file that was written for Rook is complete in itself. For an OsdCluster, the live CephCluster supplies the
    // defaults and the nodes that Spirula must leave to Rook.
    const rookName = file.fromRook ? undefined : dig(file.spec, 'ceph', 'rookCluster');
    const [objects, reports, rook, volumes] = await Promise.all([
      kube.list(Node, ''),
      kube.list(OsdNode, namespace),
      typeof rookName === 'string' ? kube.get(CephCluster, namespace, rookName) : undefined,
      listVolumes(kube).catch((error: unknown) => {
        remark(`A disk that is a PersistentVolume is shown as free, since those cannot be read: ${messageOf(error)}`);
      }),
    ]);
    const settings = rook ? file.settingsUnder(rook.spec) : file.settings;
    remark(`Using the disks that the agents report in the context ${kube.config.context ?? 'of this pod'}.`);
    const hosts = objects.map(hostOf);
    const byNode = Map.groupBy(reports, ({ spec }) => spec.node);
    const nodes = hosts.flatMap((host): KnownNode[] => {
      const own = byNode.get(host.name) ?? [];
      const { status } = own.find(({ spec }) => spec.cluster === file.name) ?? own[0] ?? {};
      if (!status) return entryFor(settings, host) ? [{ host }] : [];
      const history = historyOf(status, Date.now(), host.name);
      const verdicts = volumes && judgeVolumes(volumesOn(host, ...volumes), new Inventory(status.inventory ?? []));
      const barred = new Map([...history.barred, ...(verdicts?.owned ?? [])]);
      return [{ host, devices: status.inventory, history: { ...history, barred } }];
    });
    const effects = await liveEffects(kube, { namespace, name: file.name }, settings, hosts, reports).catch(
      (error: unknown) => {
        remark(`Restarts and movement are not shown: ${messageOf(error)}`);
        return undefined;
      },
    );
    return { settings, nodes, warnings: unknownNodes(settings, hosts), effects };
  } catch (error) {
    if ((options.context ?? options.kubeconfig) !== undefined) throw error;
    if (!(error instanceof NoKubeconfigError))
      remark(`Only the spec is checked, because the cluster gave no disks: ${messageOf(error)}`);
    return undefined;
  }
}
