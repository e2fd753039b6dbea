import { plural, type Refusal, type ServiceCanarySpec, type TrackFigures } from '@spirula/api';
import type { Figures, Tally } from '@spirula/bus';

/** Fewer failures may be chance, and fewer passes say nothing of speed. */
const minErrors = 3;
const minTimed = 10;
/** A pass that is slower by less than this is as good, whatever the ratio. */
const noticeableMs = 250;

/** The other passes of these services find nothing to do, whatever the image. */
const realWork: Partial<Record<ServiceCanarySpec['service'], string[]>> = {
  remover: ['operation'],
  rescheduler: ['placement', 'evacuation'],
};

export const talliesOf = (figures: Figures[], track: string): Tally[] =>
  figures.filter((one) => one.track === track).flatMap(({ tallies }) => tallies);

export function sum(tallies: Tally[]): TrackFigures {
  const total = (field: 'passes' | 'errors' | 'ms'): number => tallies.reduce((all, tally) => all + tally[field], 0);
  const passes = total('passes');
  return { passes, errors: total('errors'), meanMs: Math.round(total('ms') / (passes || 1)) };
}

/** The passes of a step that count as evidence. */
export function evidenceIn(step: number, { service }: ServiceCanarySpec, figures: Figures[]): number {
  const { passes, errors } = sum(
    talliesOf(figures, 'canary').filter(
      (tally) => tally.step === step && (realWork[service]?.includes(tally.kind) ?? true),
    ),
  );
  return passes - errors;
}

const percentFailed = ({ passes, errors }: TrackFigures): number => (100 * errors) / (passes || 1);

/** What speaks against the canary in a step. Each kind of key is compared apart, since the tracks get different mixes. */
export function failureIn(step: number, { limits }: ServiceCanarySpec, figures: Figures[]): Refusal | undefined {
  const own = talliesOf(figures, 'canary').filter((tally) => tally.step === step);
  for (const [kind, tallies] of Map.groupBy(own, (tally) => tally.kind)) {
    const canary = sum(tallies);
    const stables = talliesOf(figures, 'stable').filter((tally) => tally.kind === kind);
    // At 100% stable has only its past. An outage that hits both shows in its present.
    const [ever, now] = [sum(stables), sum(stables.filter((tally) => tally.step === step))];
    const usual = Math.max(percentFailed(ever), percentFailed(now));
    if (canary.errors >= minErrors && percentFailed(canary) > usual + limits.errorPercent) {
      const message = `${canary.errors} of its ${canary.passes} passes over ${kind} keys failed, against ${Math.round(usual)}% of stable's.`;
      return { reason: 'Errors', message };
    }
    const usualMs = Math.max(ever.meanMs, now.meanMs);
    const timed = canary.passes >= minTimed && ever.passes >= minTimed;
    if (timed && canary.meanMs > Math.max(usualMs * limits.latencyRatio, usualMs + noticeableMs)) {
      const message = `It took ${canary.meanMs} ms on average over ${plural(canary.passes, `${kind} key`)}, against stable's ${usualMs} ms.`;
      return { reason: 'Latency', message };
    }
  }
  return undefined;
}
