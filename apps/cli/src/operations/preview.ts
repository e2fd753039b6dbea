import {
  describeBacking,
  describeTarget,
  type Forecast,
  formatBytes,
  identifyDisk,
  isFinal,
  isRebuild,
  isRemoval,
  OsdOperation,
  type OsdOperationSpec,
  type OsdOperationStatus,
  plural,
  reconcileStatusOf,
  serviceFor,
  someOf,
  type TargetOsd,
} from '@spirula/api';
import { pause } from '@spirula/runtime';
import { discard } from '../requests.ts';
import type { Session } from '../session.ts';

const patienceMs = 20_000;
/** A forecast that the service has picked up may need a Job on a node. */
const jobPatienceMs = 180_000;

/**
 * Finds out what an operation would do, by creating a forecast OsdOperation that is deleted afterwards. Throws if no
 * forecast arrives.
 */
export async function preview({ kube, namespace }: Session, spec: OsdOperationSpec): Promise<OsdOperationStatus> {
  const action = `Forecast${spec.action}`;
  const metadata = { generateName: 'forecast-', namespace };
  const { name } = (await kube.create(OsdOperation, { metadata, spec: { ...spec, action } })).metadata;
  try {
    for (const started = Date.now(); ; await pause(100)) {
      const { status = {} } = (await kube.get(OsdOperation, namespace, name)) ?? {};
      if (isFinal(status.phase)) return status;
      const reconcileStatus = reconcileStatusOf(status);
      if (
        reconcileStatus?.state === 'Stalled' ||
        Date.now() - started > (status.phase === 'Verifying' ? jobPatienceMs : patienceMs)
      )
        throw new Error(
          `There is no forecast. ${reconcileStatus?.message ?? `Check that the ${serviceFor(spec)}, the watcher and NATS are running.`}`,
        );
    }
  } finally {
    await discard(kube, OsdOperation, namespace, name);
  }
}

type Taken = Pick<TargetOsd, 'id' | 'uuid' | 'disk' | 'node' | 'claims' | 'encrypted' | 'metadataDisk'> &
  Partial<Pick<TargetOsd, 'fate'>>;

/** Returns the lines that say what will happen to these OSDs, for a person to confirm. */
export function summary(spec: OsdOperationSpec, osds: Taken[], forecast?: Forecast): string[] {
  const where = osds.map((osd) => {
    const database = osd.metadataDisk ? `, with its database on ${identifyDisk(osd.metadataDisk)}` : '';
    return `osd.${osd.id} (uuid ${osd.uuid}) is on ${describeBacking(osd)}${database}${osd.encrypted ? ', encrypted' : ''}.`;
  });
  const others = (forecast?.osds ?? []).filter((id) => !osds.some((osd) => osd.id === id));
  return [
    ...where,
    ...others.map((id) => `osd.${id} is not run by Spirula, which can only forecast for it.`),
    ...(osds.length > 0 ? plan(spec, osds) : []),
    ...(forecast ? ['', ...forecastLines(forecast)] : []),
  ];
}

function plan(spec: OsdOperationSpec, osds: Taken[]): string[] {
  const teardown = spec.acceptDegraded
    ? 'Each is stopped and destroyed as soon as every PG has min_size complete copies elsewhere. Data is less safe until Ceph has recovered.'
    : 'The data is moved to other OSDs. Once every PG is clean without it, each is stopped and destroyed.';
  if (spec.with)
    return [
      `The data is copied straight to new OSDs on ${describeTarget(spec.with)}, with every copy kept throughout. They have other ids.`,
      'The old ones are then destroyed and purged from Ceph, and their disks are WIPED.',
    ];
  if (isRemoval(spec))
    return [
      teardown,
      `Each is then purged from Ceph, and its disks or claims are ${spec.keepData ? 'kept as they are' : 'WIPED'}.`,
    ];
  if (isRebuild(spec))
    return [teardown, 'Its disk is then WIPED, and prepared again with the same id, as the spec now asks.'];
  return osds.some(({ fate }) => fate === 'SwapMetadata')
    ? [teardown, 'The data disks are WIPED, and get the same ids again once there is a new metadata device.']
    : [
        teardown,
        `The id and CRUSH place are kept for ${osds[0]?.claims ? 'new claims' : 'the next blank disk on that node'}.`,
      ];
}

function forecastLines({ verdict, pgs, bytes, fullest, freePercent, unmetPools, counted }: Forecast): string[] {
  const unmet = unmetPools.map(({ pool, placeable, size }) => `${pool} (${placeable} of ${size})`);
  return [
    `Moves:        ${plural(pgs, 'PG')}, ${formatBytes(bytes)}`,
    ...(fullest
      ? [`Afterwards:   osd.${fullest.osd} is fullest, at ${fullest.percent}%; ${freePercent}% is free`]
      : []),
    ...(unmet.length > 0 ? [`Rules unmet:  ${someOf(unmet)}`] : []),
    ...(counted.length > 0 ? [`Counting:     ${someOf(counted)}`] : []),
    `Verdict:      ${verdict}`,
  ];
}
