import { formatBytes, type StringMap } from '@spirula/api';
import { parseQuantity } from '@spirula/storage-spec';
import type { Container, PodShape } from './kinds.ts';

/** Quantities by resource name. CPU is in millicores and all else is in whole units, as the scheduler counts them. */
export type Amounts = Record<string, number>;

const isCpu = (name: string): boolean => /^((requests|limits)\.)?cpu$/.test(name);

export function amountsOf(quantities: StringMap): Amounts {
  const amountOf = (name: string, text: string): number =>
    // Rounding to fifteen digits drops the floating-point error, which `Math.ceil` would otherwise round up.
    Math.ceil(Number(((parseQuantity(text) ?? 0) * (isCpu(name) ? 1000 : 1)).toPrecision(15)));
  return Object.fromEntries(Object.entries(quantities).map(([name, text]) => [name, amountOf(name, text)]));
}

export function describeAmount(name: string, amount: number): string {
  if (isCpu(name)) return `${amount}m`;
  return /memory|storage|hugepages/.test(name) ? formatBytes(amount) : String(amount);
}

function combine(all: Amounts[], both: (a: number, b: number) => number): Amounts {
  const result: Amounts = {};
  for (const [name, amount] of all.flatMap((amounts) => Object.entries(amounts)))
    result[name] = both(result[name] ?? 0, amount);
  return result;
}

export const sumOf = (all: Amounts[]): Amounts => combine(all, (a, b) => a + b);
const largestOf = (all: Amounts[]): Amounts => combine(all, Math.max);

/**
 * Returns a pod's effective requests or limits. Init containers run one at a time and before the other containers, so
 * only the largest matters, but a sidecar runs beside everything that starts after it.
 */
export function totalOf({ spec, status }: PodShape, side: 'requests' | 'limits'): Amounts {
  // The API server uses the limit as the request for a resource that has no request.
  const own = ({ resources }: Container): Amounts => amountsOf({ ...resources.limits, ...resources[side] });
  const sidecars: Amounts[] = [];
  const peaks: Amounts[] = [];
  for (const container of spec.initContainers) {
    peaks.push(sumOf([...sidecars, own(container)]));
    if (container.restartPolicy === 'Always') sidecars.push(own(container));
  }
  // A pod that is being shrunk in place keeps its allocated resources until the kubelet has resized it.
  const allocated = status.containerStatuses.map(({ allocatedResources }) => amountsOf(allocatedResources));
  const total = {
    ...largestOf([
      ...peaks,
      sumOf([...sidecars, ...spec.containers.map(own)]),
      side === 'requests' ? sumOf([...sidecars, ...allocated]) : {},
    ]),
    ...amountsOf(spec.resources[side]),
  };
  const overhead = Object.entries(amountsOf(spec.overhead)).filter(([name]) => side === 'requests' || total[name]);
  return sumOf([total, Object.fromEntries(overhead)]);
}
