import { plural, type Refusal, type ServiceCanarySpec, type TrackFigures } from '@spirula/api';
import type { Figures, Tally } from '@spirula/bus';

/** Fewer than `minErrors` failures may be chance, and fewer than `minTimed` passes say nothing about speed. */
const minErrors = 3;
const minTimed = 10;
/** A canary whose passes are slower by less than this counts as equally fast, whatever the ratio. */
const noticeableMs = 250;

/**
 * The kinds of key on which these services do real work. Their passes over other kinds find nothing to do, whatever the
 * image, and so are not evidence.
 */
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

/** Returns how many of the canary's passes in a step count as evidence: those that did real work without an error. */
export function evidenceIn(step: number, { service }: ServiceCanarySpec, figures: Figures[]): number {
  const { passes, errors } = sum(
    talliesOf(figures, 'canary').filter(
      (tally) => tally.step === step && (realWork[service]?.includes(tally.kind) ?? true),
    ),
  );
  return passes - errors;
}

const percentFailed = ({ passes, errors }: TrackFigures): number => (100 * errors) / (passes || 1);

/**
 * Returns why the canary has failed a step, if it has too many errors or is too slow. Each kind of key is compared
 * separately, since the two tracks get different mixes of keys.
 */
export function failureIn(step: number, { limits }: ServiceCanarySpec, figures: Figures[]): Refusal | undefined {
  const own = talliesOf(figures, 'canary').filter((tally) => tally.step === step);
  for (const [kind, tallies] of Map.groupBy(own, (tally) => tally.kind)) {
    const canary = sum(tallies);
    const stables = talliesOf(figures, 'stable').filter((tally) => tally.kind === kind);
    // Stable is measured both over all steps and in this step. When the canary has 100% of the keys, stable has figures
    // only from earlier steps. An outage that hits both tracks shows in stable's figures for this step.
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
