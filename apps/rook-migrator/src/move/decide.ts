import {
  isAdoption,
  type OsdOperation,
  osdNames,
  osdsAre,
  type Phase,
  reconciling,
  type Refusal,
  stalled,
  type ReconcileStatus,
  wantsCancel,
} from '@spirula/api';
import { type CephOsd, haveRejoined, neverActive, type PgReports } from '@spirula/ceph';
import type { DisruptionReservation } from '@spirula/disruptions';
import type { Deployment } from '@spirula/kube';
import type { Move } from '../types.ts';

/** The Deployment that one tool, Rook or Spirula, has for an OSD. */
export interface Side {
  deployment?: Deployment;
  /**
   * Who has fenced the Deployment (if it is Rook's) or holds it (if it is Spirula's): this operation or another party.
   */
  mark?: 'own' | 'other';
  /** The number of the Deployment's pods in any phase, including any that its controller may still create. */
  pods: number;
  trouble?: string;
}

export interface Mover {
  id: number;
  move: Move;
  /** The OSD's entry in the OSD map. It is undefined if Ceph no longer has the OSD. */
  osd?: CephOsd;
  from: Side;
  to: Side;
  reservation?: DisruptionReservation;
}

export interface HandoverFacts {
  now: number;
  operation: OsdOperation;
  movers: Mover[];
  /** This is set if the CephCluster's storage spec covers any of the OSDs. */
  claimed?: Refusal;
  /** This is set if Rook would not find the LUKS key of one of the OSDs. */
  misplacedKey?: Refusal;
  /** The reason why no further wave may begin, if the operation or the cluster is paused. */
  paused?: ReconcileStatus;
  restartSeconds: number;
  pgs?: PgReports;
}

export type HandoverStep =
  | { kind: 'mark' | 'unmark'; side: 'from' | 'to'; movers: Mover[] }
  /**
   * `stop` asks Ceph once more whether the OSDs may stop. `scaleDown` does not ask, because it is for an old Deployment
   * that is not running the OSD.
   */
  | {
      kind: 'formWave' | 'stop' | 'scaleDown' | 'markDown' | 'start' | 'finish' | 'undoStart' | 'undoStop' | 'leave';
      movers: Mover[];
    }
  | { kind: 'enter'; phase: Phase; message: string }
  | { kind: 'wait'; reconcileStatus: ReconcileStatus };

const idsOf = (movers: Mover[]): number[] => movers.map(({ id }) => id);
const wait = (reconcileStatus: ReconcileStatus): HandoverStep => ({ kind: 'wait', reconcileStatus });
const isScaledUp = ({ deployment }: Side): boolean => (deployment?.spec.replicas ?? 0) > 0;

/**
 * Returns the next step of an adoption or a release, which mirror each other. This function is pure. The old Deployment
 * is scaled to zero, but not deleted until the new one has the OSD up, so that there is always a Deployment to go back
 * to.
 */
export function decideHandover(facts: HandoverFacts): HandoverStep {
  const { operation } = facts;
  const adopting = isAdoption(operation.spec);
  const cancelling = wantsCancel(operation);
  const movers = facts.movers.filter(({ osd }) => osd);
  const left = movers.filter(({ from }) => from.deployment);
  const underWay = left.filter(({ from, to }) => to.deployment || to.pods > 0 || !isScaledUp(from));
  const waiting = left.filter((mover) => !underWay.includes(mover));
  const moved = movers.filter((mover) => !left.includes(mover));
  const on = (
    kind: Exclude<HandoverStep['kind'], 'mark' | 'unmark' | 'enter' | 'wait'>,
    some: Mover[],
  ): HandoverStep | undefined => (some.length > 0 ? { kind, movers: some } : undefined);
  const marking = (kind: 'mark' | 'unmark', side: 'from' | 'to', some: Mover[]): HandoverStep | undefined =>
    some.length > 0 ? { kind, side, movers: some } : undefined;

  const rival = adopting ? undefined : left.find(({ from }) => from.mark === 'other');
  const paused =
    facts.paused ??
    (rival && reconciling('Held', `Another operation has taken osd.${rival.id}.`, 'It goes on when that has ended.')) ??
    (facts.claimed && stalled(facts.claimed.reason, facts.claimed.message, 'It goes on when that is done.'));
  const reserved = waiting.filter(({ reservation }) => reservation);
  const started = underWay.filter(({ to }) => to.deployment && !to.deployment.metadata.deletionTimestamp);
  const failing = cancelling ? underWay.filter((mover) => !(started.includes(mover) && mover.osd?.up)) : [];
  const stopped = underWay.filter(({ from, to }) => !to.deployment && from.pods + to.pods === 0);

  const step =
    (cancelling
      ? undefined
      : marking(
          'mark',
          'from',
          left.filter(({ from }) => !from.mark),
        )) ??
    (cancelling || paused
      ? undefined
      : on(
          'stop',
          reserved.filter(({ osd }) => osd?.up),
        )) ??
    on(
      'scaleDown',
      started.filter(({ from }) => isScaledUp(from)),
    ) ??
    on(
      'undoStart',
      failing.filter((mover) => started.includes(mover)),
    ) ??
    on(
      'undoStop',
      failing.filter(({ to }) => !to.deployment && to.pods === 0),
    ) ??
    // Once a stopped OSD has been marked down, `up` can only mean that the new pod is running it.
    on(
      'markDown',
      stopped.filter(({ osd }) => osd?.up),
    ) ??
    on('start', stopped) ??
    followStart(facts, underWay, started) ??
    (adopting
      ? marking(
          'unmark',
          'to',
          moved.filter(({ to }) => to.mark === 'own'),
        )
      : undefined) ??
    on(
      'leave',
      facts.movers.filter(({ reservation }) => reservation),
    );
  if (step) return step;

  const [giver, taker] = adopting ? ['Rook', 'Spirula'] : ['Spirula', 'Rook'];
  const fenced = moved.filter(({ to }) => to.mark === 'own');
  if (cancelling) {
    const halves = [
      ...(left.length > 0 ? [`${osdsAre(idsOf(left))} still ${giver}'s.`] : []),
      ...(moved.length > 0 ? [`${osdsAre(idsOf(moved))} already ${taker}'s.`] : []),
    ];
    return (
      marking(
        'unmark',
        'from',
        left.filter(({ from }) => from.mark === 'own'),
      ) ??
      marking('unmark', 'to', fenced) ?? {
        kind: 'enter',
        phase: 'Cancelled',
        message: ['Cancelled.', ...halves].join(' '),
      }
    );
  }
  if (left.length > 0) {
    const down = stalled(
      'OsdDown',
      `${osdsAre(idsOf(left))} down.`,
      `Bring it up, or cancel and let ${giver} repair it.`,
    );
    return paused
      ? wait(paused)
      : (on(
          'formWave',
          waiting.filter(({ osd }) => osd?.up),
        ) ?? wait(down));
  }
  const names = osdNames(idsOf(moved));
  if (!adopting && !facts.claimed) {
    const { node, deviceSet } = operation.spec.target;
    const where = node === undefined ? `the device set ${deviceSet}` : `${node}, with its devices listed,`;
    const next = `Take ${node ?? deviceSet} out of the OsdCluster, and put ${where} in the CephCluster's storage.`;
    return wait(
      stalled('AwaitingRook', `Rook's Deployments run ${names}, and are fenced until its spec covers them.`, next),
    );
  }
  if (!adopting && facts.misplacedKey)
    return wait(
      stalled(facts.misplacedKey.reason, facts.misplacedKey.message, 'Their Deployments are fenced until then.'),
    );
  const then = adopting ? '' : " Restart Rook's operator, so that it rewrites their Deployments.";
  return (
    marking('unmark', 'to', fenced) ?? { kind: 'enter', phase: 'Completed', message: `${taker} runs ${names}.${then}` }
  );
}

function followStart(
  { now, restartSeconds, pgs }: HandoverFacts,
  underWay: Mover[],
  started: Mover[],
): HandoverStep | undefined {
  if (underWay.length === 0) return undefined;
  const up = started.filter(({ osd }) => osd?.up);
  if (
    up.length > 0 &&
    pgs &&
    haveRejoined(
      pgs,
      up.flatMap(({ osd }) => osd ?? []),
    )
  )
    return { kind: 'finish', movers: up };
  const isOverdue = ({ reservation }: Mover): boolean =>
    now - Date.parse(reservation?.since ?? '') > restartSeconds * 1000;
  const failed = started.find((mover) => !mover.osd?.up && (mover.to.trouble !== undefined || isOverdue(mover)));
  if (failed) {
    const message = `osd.${failed.id} does not come up in its new pod: ${failed.to.trouble ?? `${restartSeconds} s have passed`}`;
    return wait(
      stalled('OsdNotStarting', message, 'Fix that, or repeat the command with --cancel, which starts it as before.'),
    );
  }
  const stuck = neverActive(pgs?.pg_stats ?? [], idsOf(up), `${osdsAre(idsOf(up))} up, but cannot serve I/O`);
  if (stuck && up.length === started.length) return wait(stuck);
  if (started.length < underWay.length) {
    const names = osdNames(idsOf(underWay.filter((mover) => !started.includes(mover))));
    return wait(
      reconciling('PodRunning', `Waiting for the pods of ${names} to go.`, 'A pod is gone only when its node says so.'),
    );
  }
  return wait(
    reconciling(
      'Starting',
      `${osdsAre(idsOf(started))} starting.`,
      'It goes on when they are up and their PGs are active.',
    ),
  );
}
