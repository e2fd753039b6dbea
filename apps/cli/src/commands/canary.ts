import {
  accountOf,
  canaryServices,
  hasEnded,
  ServiceCanary,
  serviceNamespace,
  reconcileStatusOf,
  type TrackFigures,
} from '@spirula/api';
import { Deployment, isNotFound, Kube, retryOnConflict } from '@spirula/kube';
import { parseDuration } from '../arguments.ts';
import { UsageError } from '../errors.ts';
import { show, table, waitLine } from '../output.ts';
import { createRequest, signature } from '../requester.ts';
import { discard, track } from '../requests.ts';
import type { GlobalOptions } from '../session.ts';

interface CanaryOptions extends GlobalOptions {
  dryRun?: boolean;
  wait?: 'done' | 'started' | 'none';
}

export interface StartOptions extends CanaryOptions {
  image: string;
  steps?: string;
  shadow?: boolean;
  stepTime?: string;
  minPasses?: number;
}

export function parseSteps(text: string): number[] {
  const steps = text.split(',').map((part) => (/^\s*\d{1,3}%?\s*$/.test(part) ? Number.parseInt(part, 10) : NaN));
  if (steps.length > 10 || !steps.every((step, index) => step > (steps[index - 1] ?? 0) && step <= 100))
    throw new UsageError(`--steps ${text} is not a list of up to 10 rising percentages. Write it as 10,50,100.`);
  return steps;
}

function connect(service: string | undefined, options: GlobalOptions): { kube: Kube; namespace: string } {
  if (service !== undefined && !canaryServices.some((known) => known === service))
    throw new UsageError(`There is no service "${service}". There are: ${canaryServices.join(', ')}.`);
  // The kubeconfig context's namespace is not the default here, because it is that of the OSDs and not of the services.
  return { kube: Kube.fromEnvironment(options), namespace: options.namespace ?? serviceNamespace };
}

function viewOf({ spec, status }: ServiceCanary): object {
  const { conditions: _, published: __, ...rest } = status;
  return {
    service: spec.service,
    image: spec.image,
    shadow: spec.shadow,
    ...rest,
    message: reconcileStatusOf(status)?.message,
  };
}

function linesOf({ spec, status }: ServiceCanary): string[] {
  const row = (name: string, figures?: TrackFigures): (string | number | undefined)[] => [
    name,
    figures?.passes,
    figures?.errors,
    figures?.meanMs,
  ];
  const rows = [row('stable', status.stable), row(spec.shadow ? 'shadow' : 'canary', status.canary)];
  return [
    `${spec.service}  ${spec.image}  ${status.phase ?? 'Pending'}`,
    reconcileStatusOf(status)?.message ?? 'The canary controller has not looked at it yet.',
    ...(status.waiting ? [waitLine(status.waiting)] : []),
    ...(status.canary ? table(['TRACK', 'PASSES', 'ERRORS', 'MEAN MS'], rows) : []),
    ...(status.unshared ? [`${status.unshared} decisions were too large to send to the shadow.`] : []),
    ...(status.examples ?? []).flatMap(({ key, stable, shadow, at }) => [
      `${at}  ${key}`,
      `  stable: ${stable}`,
      `  shadow: ${shadow}`,
    ]),
  ];
}

/**
 * Shows a canary's progress for as long as `options.wait` asks. Sets the exit code to 1 if the canary ended in any
 * phase but `wanted`.
 */
async function follow(kube: Kube, first: ServiceCanary, options: CanaryOptions, wanted: string): Promise<void> {
  // A canary that has passed waits for a change of the Helm values, which only the user can make.
  const hasPassed = ({ status }: ServiceCanary): boolean => wanted === 'Promoted' && status.phase === 'Promoting';
  const enough = (canary: ServiceCanary): boolean =>
    hasEnded(canary) ||
    hasPassed(canary) ||
    options.wait === 'none' ||
    (options.wait === 'started' && canary.status.phase === 'Running');
  const last = await track(
    kube,
    ServiceCanary,
    first,
    options.output === 'json' ? process.stderr : process.stdout,
    enough,
  );
  if (!last) throw new Error('The ServiceCanary was deleted.');
  show(options, viewOf(last), () => linesOf(last));
  if (hasEnded(last) && last.status.phase !== wanted) process.exitCode = 1;
}

export async function startCanary(service: string, options: StartOptions): Promise<void> {
  const { image, shadow, stepTime, minPasses } = options;
  if (!/^\S+$/.test(image)) throw new UsageError(`--image "${image}" is not the name of an image.`);
  const steps = options.steps === undefined ? undefined : parseSteps(options.steps);
  const stepSeconds = stepTime === undefined ? undefined : Math.max(1, parseDuration('--step-time', stepTime) / 1000);
  const { kube, namespace } = connect(service, options);
  const [stable, earlier] = await Promise.all([
    kube.get(Deployment, namespace, accountOf(service)),
    kube.get(ServiceCanary, namespace, service),
  ]);
  if (!stable)
    throw new Error(`${namespace} has no Deployment ${accountOf(service)}. Give the namespace of the chart with -n.`);
  if (earlier && !hasEnded(earlier))
    throw new Error(
      `The ${service} has a canary already, of ${earlier.spec.image}. End it with "spirula canary abort ${service}".`,
    );

  const spec = { service, image, steps, shadow, limits: { stepSeconds, minPasses } };
  if (options.dryRun) {
    const beside = stable.spec.template.spec.containers[0].image;
    return show(options, { dryRun: true, ...spec }, () => [
      `${image} would run beside ${beside}. Nothing was changed.`,
    ]);
  }
  await discard(kube, ServiceCanary, namespace, service);
  const canary = await createRequest(kube, ServiceCanary, { metadata: { name: service, namespace }, spec });
  // A shadow never ends by itself, so by default the command waits only until the shadow has started.
  const wait = options.wait ?? (shadow ? 'started' : 'done');
  return follow(kube, canary, { ...options, wait }, 'Promoted');
}

export async function canaryStatus(service: string | undefined, options: GlobalOptions): Promise<void> {
  const { kube, namespace } = connect(service, options);
  const all = await kube.list(ServiceCanary, namespace).catch((error: unknown) => {
    throw isNotFound(error)
      ? new Error('This cluster has no ServiceCanary resource. Install this release of Spirula first.')
      : error;
  });
  const canaries = all.filter(({ spec }) => (service ?? spec.service) === spec.service);
  show(options, { canaries: canaries.map(viewOf) }, () =>
    canaries.length === 0
      ? [`There is no canary in ${namespace}.`]
      : canaries.flatMap((one) => ['', ...linesOf(one)]).slice(1),
  );
}

export async function endCanary(verb: 'promote' | 'abort', service: string, options: CanaryOptions): Promise<void> {
  const { kube, namespace } = connect(service, options);
  const canary = await retryOnConflict(async () => {
    const current = await kube.get(ServiceCanary, namespace, service);
    if (!current || hasEnded(current)) throw new Error(`The ${service} has no running canary in ${namespace}.`);
    if (verb === 'promote' && current.spec.shadow)
      throw new Error('A shadow has never acted, so it cannot be promoted. Abort it, and start a canary of its image.');
    return options.dryRun
      ? current
      : kube.patch(ServiceCanary, current, { metadata: await signature(kube), spec: { [verb]: true } });
  });
  if (!options.dryRun) return follow(kube, canary, options, verb === 'promote' ? 'Promoted' : 'RolledBack');
  return show(options, { dryRun: true, ...viewOf(canary) }, () => [...linesOf(canary), 'Nothing was changed.']);
}
