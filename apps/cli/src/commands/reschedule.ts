import { annotations, reconcileStatusOf, WorkloadPlacement } from '@spirula/api';
import { Kube, retryOnConflict } from '@spirula/kube';
import { confirm, requireTerminal } from '../operations/confirm.ts';
import { show } from '../output.ts';
import { createRequest } from '../requester.ts';
import { diffsOf, gitPatches, workloadTable } from '../placements/view.ts';
import { type Wish, wishOf, type WishOptions } from '../placements/wish.ts';
import { discard, requireReady, track, tryOut } from '../requests.ts';
import type { GlobalOptions } from '../session.ts';

interface Options extends GlobalOptions, WishOptions {
  dryRun?: boolean;
  yes?: boolean;
  wait: 'done' | 'none';
}

const streamFor = ({ output }: Options): NodeJS.WriteStream => (output === 'json' ? process.stderr : process.stdout);

function viewOf({ namespace, name }: Wish, { status }: WorkloadPlacement, dryRun: boolean): object {
  const { reason, message } = reconcileStatusOf(status) ?? {};
  const { phase, waiting, workloads = [], changes = [], preview = [] } = status;
  return { name, namespace, dryRun, phase, reason, message, waiting, workloads, changes: dryRun ? preview : changes };
}

export async function reschedule(what: string[], options: Options): Promise<void> {
  const wish = wishOf(what, options, process.env, () => Kube.fromEnvironment(options).namespace);
  if (!options.yes && !options.dryRun) requireTerminal('This restarts pods.');
  const kube = Kube.fromEnvironment(options);
  const existing = await kube.get(WorkloadPlacement, wish.namespace, wish.name);
  if (options.undo) return undo(kube, wish, existing, options);
  if (existing?.metadata.deletionTimestamp)
    throw new Error(`The WorkloadPlacement ${wish.name} is being undone. Wait for that with --undo.`);

  const { namespace, name } = wish;
  const spec = { ...wish.spec, owners: existing?.spec.owners };
  const metadata = { generateName: 'preview-', namespace, annotations: { [annotations.previewOf]: name } };
  const trial = await tryOut(kube, WorkloadPlacement, { metadata, spec: { ...spec, dryRun: true } });
  const { workloads = [], preview = [] } = trial.status;
  const passed = reconcileStatusOf(trial.status)?.state === 'Ready';
  const lines = [
    ...(passed ? diffsOf(preview, 'from', 'after') : []),
    ...workloadTable(workloads, 'WouldMove'),
    ...gitPatches(preview),
  ];
  const nothing = workloads.every(({ result }) => result === 'Absent');
  if (options.dryRun || !passed || nothing) {
    show(options, viewOf(wish, trial, true), () => [
      ...lines,
      ...(passed && !nothing ? ['', 'Nothing was changed.'] : []),
    ]);
    if (nothing)
      throw new Error(`None of these workloads is in the namespace ${namespace}. Name the right one with -n.`);
    return requireReady(trial);
  }
  await confirm(kube, options, [...lines, ''], `Move the workloads of ${name}?`);

  let placement: WorkloadPlacement | undefined = await retryOnConflict(async () => {
    const current = await kube.get(WorkloadPlacement, namespace, name);
    if (!current) return createRequest(kube, WorkloadPlacement, { metadata: { name, namespace }, spec });
    // If a move is already under way, `attempt` is not raised, so the command follows that move and does not restart
    // it.
    const attempt = (current.spec.attempt ?? 0) + 1;
    return kube.patch(WorkloadPlacement, current, {
      spec: { ...wish.spec, dryRun: null, ...(current.status.phase !== 'Moving' && { attempt }) },
    });
  });
  if (options.wait === 'none')
    return show(options, viewOf(wish, placement, false), () => [
      `Began ${name}. "kubectl get workloadplacement -n ${namespace}" shows how it goes.`,
    ]);
  const ends = ['Placed', 'RolledBack', 'Checking'];
  placement = await track(
    kube,
    WorkloadPlacement,
    placement,
    streamFor(options),
    ({ status }) =>
      ends.includes(status.phase ?? '') &&
      status.failure?.reason !== 'Superseded' &&
      reconcileStatusOf(status)?.reason !== 'Retrying',
  );
  if (!placement) throw new Error(`The WorkloadPlacement ${name} was deleted.`);
  const { status } = placement;
  const reconcileStatus = reconcileStatusOf(status);
  show(options, viewOf(wish, placement, false), () => [
    ...workloadTable(status.workloads ?? [], 'Pending'),
    ...gitPatches(status.changes ?? []),
    ...(reconcileStatus?.state === 'Ready'
      ? ['', `${reconcileStatus.message} "spirula reschedule --name ${name} -n ${namespace} --undo" takes it back.`]
      : []),
  ]);
  requireReady(placement);
}

async function undo(
  kube: Kube,
  { namespace, name }: Wish,
  placement: WorkloadPlacement | undefined,
  options: Options,
): Promise<void> {
  if (!placement)
    throw new Error(
      `There is no WorkloadPlacement ${name} in ${namespace}. "kubectl get workloadplacements -A" lists them.`,
    );
  const changes = placement.status.changes?.filter(({ gitOps }) => gitOps === undefined) ?? [];
  const lines = diffsOf(changes, 'after', 'before');
  const view = { name, namespace, dryRun: options.dryRun ?? false, changes };
  if (options.dryRun) return show(options, view, () => [...lines, 'Nothing was changed.']);
  await confirm(kube, options, lines, `Put the values of ${name} back?`);
  await discard(kube, WorkloadPlacement, namespace, name);
  if (options.wait === 'done') await track(kube, WorkloadPlacement, placement, streamFor(options), () => false);
  show(options, view, () => [options.wait === 'done' ? `${name} is undone.` : `${name} is being undone.`]);
}
