import { isIP } from 'node:net';
import {
  blocklistEntriesOf,
  clientsOf,
  fitName,
  holdsFence,
  NodeEvacuation,
  type NodeEvacuationSpec,
  reconcileStatusOf,
} from '@spirula/api';
import { isForbidden, isNotFound, retryOnConflict } from '@spirula/kube';
import { UsageError } from '../errors.ts';
import { confirm, requireTerminal } from '../operations/confirm.ts';
import { show } from '../output.ts';
import { createRequest } from '../requester.ts';
import { requireReady, track, tryOut } from '../requests.ts';
import { type GlobalOptions, Session } from '../session.ts';

interface Options extends GlobalOptions {
  address?: string[];
  poweredOff?: boolean;
  detached?: boolean;
  yes?: boolean;
  dryRun?: boolean;
}

/**
 * Lists the evacuations that hold a fence, for `spirula status`. That command must also work where the NodeEvacuation
 * CRD is not installed or the user may not read it, so the list is empty in those cases.
 */
export function fencesOf(session: Session): Promise<NodeEvacuation[]> {
  return listFences(session).catch((error: unknown) => {
    if (isNotFound(error) || isForbidden(error)) return [];
    throw error;
  });
}

async function listFences({ kube, namespace, name }: Session): Promise<NodeEvacuation[]> {
  return (await kube.list(NodeEvacuation, namespace)).filter((one) => one.spec.cluster === name && holdsFence(one));
}

function amend(
  { kube, namespace }: Session,
  { metadata }: NodeEvacuation,
  spec: Partial<Record<keyof NodeEvacuationSpec, unknown>>,
): Promise<NodeEvacuation> {
  return retryOnConflict(async () => {
    const current = await kube.get(NodeEvacuation, namespace, metadata.name);
    if (!current) throw new Error(`The NodeEvacuation ${metadata.name} was deleted.`);
    return kube.patch(NodeEvacuation, current, { spec });
  });
}

function linesOf({ status }: NodeEvacuation, moves: string): string[] {
  return [
    ...(status.moved ?? []).map((pod) => `${pod} ${moves}.`),
    ...(status.held ?? []).map((pod) => {
      const why = status.holds?.find((hold) => hold.pod === pod)?.why ?? 'the fence cannot stop its writes';
      return `${pod} stays until the node is confirmed off: ${why}.`;
    }),
  ];
}

function report(options: Options, evacuation: NodeEvacuation, lines: string[]): void {
  const { metadata, spec, status } = evacuation;
  const { state, reason, message = '' } = reconcileStatusOf(status) ?? {};
  const { phase, addresses, moved = [], held = [], holds = [], proposal, waiting } = status;
  const dryRun = options.dryRun ?? false;
  const view = {
    name: dryRun ? undefined : metadata.name,
    node: spec.node,
    dryRun,
    phase,
    reason,
    message,
    addresses,
    clients: clientsOf(status),
    moved,
    held,
    holds,
    proposal,
    waiting,
  };
  const text = [...(state === 'Ready' ? [message] : []), ...lines];
  if (options.output === 'json' || text.length > 0) show(options, view, () => text);
}

async function settled(
  { kube }: Session,
  first: NodeEvacuation,
  { output }: Options,
  enough: (one: NodeEvacuation) => boolean,
): Promise<NodeEvacuation> {
  const last = await track(kube, NodeEvacuation, first, output === 'json' ? process.stderr : process.stdout, enough);
  if (!last) throw new Error(`The NodeEvacuation ${first.metadata.name} was deleted.`);
  return last;
}

export async function evacuate(node: string, options: Options): Promise<void> {
  const bad = options.address?.find((address) => isIP(address) === 0);
  if (bad !== undefined) throw new UsageError(`--address ${bad} is not one IP address. Ranges are not fenced.`);
  if (node === '') throw new UsageError('Name the node.');
  if (!options.yes && !options.dryRun) requireTerminal(`This cuts ${node} off from Ceph until it has rebooted.`);
  const session = await Session.open(options);
  const { kube, namespace } = session;
  const confirmed = options.poweredOff ? 'PoweredOff' : options.detached ? 'Detached' : undefined;
  const warning = confirmed
    ? [`Everything on ${node} starts elsewhere. If it can still write to a volume, that destroys the data.`]
    : [];

  let evacuation = (await fencesOf(session)).find(({ spec }) => spec.node === node);
  if (evacuation) {
    const unfenced = options.address?.find((address) => !evacuation?.status.addresses?.includes(address));
    if (unfenced !== undefined)
      throw new Error(
        `${node} was fenced without ${unfenced}. Switch it off, or run "ceph osd blocklist add" with an expiry of years.`,
      );
    if (options.dryRun)
      return report(options, evacuation, [...linesOf(evacuation, 'was moved'), ...warning, 'Nothing was changed.']);
    if (confirmed)
      await confirm(kube, options, warning, `Is ${node} ${confirmed === 'PoweredOff' ? 'off' : 'detached'}?`);
    if (confirmed) evacuation = await amend(session, evacuation, { confirmed });
  } else {
    const spec = { cluster: session.name, node, addresses: options.address, confirmed };
    const trial = await tryOut(kube, NodeEvacuation, {
      metadata: { generateName: 'preview-', namespace },
      spec: { ...spec, dryRun: true },
    });
    const lines = [...linesOf(trial, 'would move'), ...warning];
    if (trial.status.phase !== 'Previewed') report(options, trial, []);
    requireReady(trial);
    if (options.dryRun) return report(options, trial, [...lines, 'Nothing was changed.']);
    await confirm(
      kube,
      options,
      [reconcileStatusOf(trial.status)?.message ?? '', ...lines],
      `Fence ${node} until it has rebooted?`,
    );
    evacuation = await createRequest(kube, NodeEvacuation, {
      metadata: { generateName: `evacuate-${fitName(node, 40).replaceAll('.', '-')}-`, namespace },
      spec,
    });
  }

  const last = await settled(session, evacuation, options, ({ status }) => {
    const reconcileStatus = reconcileStatusOf(status);
    return (
      reconcileStatus !== undefined && reconcileStatus.state !== 'Reconciling' && reconcileStatus.reason !== 'Retrying'
    );
  });
  const { proposal } = last.status;
  report(options, last, [
    ...linesOf(last, 'was moved'),
    ...(proposal ? [`If ${node} is gone for good, run "spirula approve ${proposal}".`] : []),
  ]);
  if (last.status.phase === 'Restored' && !last.spec.restore)
    throw new Error(`${node} reported in before it was fenced.`);
  if (last.status.waiting?.reason !== 'AwaitingReboot' || last.status.held) requireReady(last);
}

export async function restore(node: string, options: Options): Promise<void> {
  const session = await Session.open(options);
  const evacuation = (await listFences(session)).find(({ spec }) => spec.node === node);
  if (!evacuation) throw new Error(`Spirula has not fenced ${node}. "spirula status" lists the nodes that it has.`);
  if (options.dryRun) {
    const rebooted = reconcileStatusOf(evacuation.status)?.reason === 'NodeRebooted';
    const entries = blocklistEntriesOf(evacuation.status).join(', ') || node;
    return report(options, evacuation, [
      `Would lift the fence of ${entries}${rebooted ? '' : ` once ${node} has rebooted`}. Nothing was changed.`,
    ]);
  }
  const last = await settled(
    session,
    await amend(session, evacuation, { restore: true }),
    options,
    ({ status }) => status.phase === 'Restored' || status.waiting?.reason === 'AwaitingReboot',
  );
  report(options, last, []);
  requireReady(last);
}
