import { type ClaimRole, claimRoles, type Finding, type StringMap } from '@spirula/api';
import { z } from 'zod';
import { type Placement, readPlacement, readResources, type Resources } from './pods.ts';
import { type Findings, later, readList, readMap, readValue, type Values } from './reader.ts';
import { crushName, decimal, flag, quantity, text, textMap, whole } from './scalars.ts';

const Template = z.object({
  metadata: z
    .object({ name: text.optional(), labels: textMap.optional(), annotations: textMap.optional() })
    .default({}),
  spec: z.looseObject({
    volumeMode: z.literal('Block', 'An OSD needs a raw volume: set volumeMode to Block'),
    resources: z.looseObject({ requests: z.looseObject({ storage: quantity }) }),
  }),
});
export type Template = z.infer<typeof Template>;

export interface DeviceSet {
  name: string;
  path: string;
  count: number;
  /** The PVC templates, by role. There are none when the set stands for a claim that already exists. */
  templates: Partial<Record<ClaimRole, Template>>;
  existingClaim?: string;
  portable: boolean;
  encrypted: boolean;
  tuning?: 'slow' | 'fast';
  deviceClass?: string;
  initialWeight?: number;
  primaryAffinity?: number;
  placement: Placement;
  preparePlacement: Placement;
  resources: Resources;
  schedulerName?: string;
  /** The errors that stop provisioning for this device set only. */
  errors: Finding[];
}

const sharedFields = {
  name: text,
  portable: flag,
  encrypted: flag,
  tuneDeviceClass: flag,
  tuneFastDeviceClass: flag,
  placement: later,
  preparePlacement: later,
  resources: later,
  schedulerName: text,
};
const notes = {
  config: 'Ignored here, as in Rook. Use "encrypted", or crushDeviceClass among the annotations of the data template.',
};

type Shared = Omit<DeviceSet, 'count' | 'templates'>;

function readShared(values: Values<typeof sharedFields>, path: string, found: Findings, floorMiB: number): Shared {
  if (values.name === undefined) found.errors.push({ path, message: 'It needs a name.' });
  const placement = readPlacement(values.placement, `${path}.placement`, found);
  return {
    name: values.name ?? path,
    path,
    portable: values.portable ?? false,
    encrypted: values.encrypted ?? false,
    tuning: values.tuneDeviceClass ? 'slow' : values.tuneFastDeviceClass ? 'fast' : undefined,
    placement,
    preparePlacement: values.preparePlacement
      ? readPlacement(values.preparePlacement, `${path}.preparePlacement`, found)
      : placement,
    resources: readResources(values.resources, `${path}.resources`, found, floorMiB),
    schedulerName: values.schedulerName,
    errors: found.errors,
  };
}

export function readDeviceSet(raw: unknown, path: string, warnings: Finding[], floorMiB: number): DeviceSet {
  const found: Findings = { errors: [], warnings };
  const values = readMap(
    raw,
    path,
    { ...sharedFields, count: whole(0, 10_000), volumeClaimTemplates: later },
    found,
    notes,
  );
  const list = `${path}.volumeClaimTemplates`;
  const given = readList(values.volumeClaimTemplates, list, found, (item, at) => {
    const template = readValue(item, at, Template, found);
    return template && { template, at };
  });

  const templates: DeviceSet['templates'] = {};
  let osdSettings = {};
  for (const { template, at } of given) {
    const name = given.length === 1 ? 'data' : template.metadata.name || 'data';
    const role = claimRoles.find((known) => known === name);
    if (role === undefined || templates[role]) {
      found.errors.push({
        path: `${at}.metadata.name`,
        message: 'Name the templates data, metadata and wal, each at most once.',
      });
      continue;
    }
    templates[role] = template;
    if (role === 'data')
      osdSettings = readOsdSettings(template.metadata.annotations ?? {}, `${at}.metadata.annotations`, found);
  }
  if (found.errors.length === 0) {
    if (!templates.data) found.errors.push({ path: list, message: 'It needs a template named data.' });
    if (values.count === undefined) found.errors.push({ path, message: 'It needs a count: how many OSDs to make.' });
  }
  return { ...readShared(values, path, found, floorMiB), ...osdSettings, count: values.count ?? 0, templates };
}

function readOsdSettings(annotations: StringMap, path: string, found: Findings): Partial<DeviceSet> {
  const read = <T>(key: string, schema: z.ZodType<T>): T | undefined =>
    annotations[key] ? readValue(annotations[key].replace(/\s*TiB$/, ''), `${path}.${key}`, schema, found) : undefined;
  return {
    deviceClass: read('crushDeviceClass', crushName),
    initialWeight: read('crushInitialWeight', decimal(0, 10_000)),
    primaryAffinity: read('crushPrimaryAffinity', decimal(0, 1)),
  };
}

/** Reads an entry of Rook's old `volumeSources` as a device set of one OSD, on a claim that the user made. */
export function readVolumeSource(raw: unknown, path: string, warnings: Finding[], floorMiB: number): DeviceSet {
  const found: Findings = { errors: [], warnings };
  const source = z.object({ claimName: z.string() });
  const values = readMap(
    raw,
    path,
    { ...sharedFields, persistentVolumeClaimSource: source, persistentVolumeClaim: source },
    found,
    notes,
  );
  const existingClaim = (values.persistentVolumeClaimSource ?? values.persistentVolumeClaim)?.claimName;
  if (existingClaim === undefined)
    found.errors.push({ path, message: 'It needs persistentVolumeClaimSource.claimName.' });
  return {
    ...readShared({ name: existingClaim, ...values }, path, found, floorMiB),
    count: 1,
    templates: {},
    existingClaim,
  };
}
