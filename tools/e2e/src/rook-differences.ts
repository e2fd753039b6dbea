import { z } from 'zod';

// Compares the Deployment that Rook made for an OSD with Spirula's for the same OSD, field by field.

/** Every way in which they may differ, with the reason. A pattern must match a whole field name. */
const explained: [fields: string, reason: string][] = [];

const Named = z.looseObject({ name: z.string() });
const Container = Named.extend({
  command: z.array(z.string()).default([]),
  args: z.array(z.string()).default([]),
  volumeMounts: z.array(Named.extend({ mountPath: z.string() })).default([]),
});
const Deployment = z.object({
  metadata: z.looseObject({ labels: z.record(z.string(), z.string()) }),
  spec: z.looseObject({
    template: z.looseObject({
      spec: z.looseObject({ initContainers: z.array(Named), containers: z.array(Container), volumes: z.array(Named) }),
    }),
  }),
});
type Deployment = z.infer<typeof Deployment>;
const List = z.object({ items: z.array(Deployment) });

/** Each value in an object, by its path. The entries of a list go by their names, if they have any. */
function flatten(value: unknown, path: string): [string, string][] {
  const named = z.array(Named).nonempty().safeParse(value).data;
  if (named) return named.flatMap(({ name, ...rest }) => flatten(rest, `${path}.${name}`));
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return [[path, JSON.stringify(value)]];
  const entries = Object.entries(value);
  return entries.length === 0 ? [[path, '{}']] : entries.flatMap(([key, inner]) => flatten(inner, `${path}.${key}`));
}

/** Each flag by its name, whether its value follows an equals sign or is the next word. */
function flagsOf(words: string[]): Record<string, string> {
  const flags = words.flatMap((word, index): [string, string][] => {
    const [, name, value] = /^(--[^=]+)(?:=(.*))?$/s.exec(word) ?? [];
    const next = words[index + 1] ?? '--';
    return name === undefined ? [] : [[name, value ?? (next.startsWith('--') ? '' : next)]];
  });
  return Object.fromEntries(flags);
}

function fieldsOf({ metadata, spec: { template, ...spec } }: Deployment): Map<string, string> {
  const { initContainers, containers, volumes, ...pod } = template.spec;
  const { labels, annotations, ownerReferences, name } = metadata;
  // A volume's name means nothing outside its pod, so a mount is compared by what it shows, and where.
  const sourceOf = (volume: string): object => ({ ...volumes.find((one) => one.name === volume), name: undefined });
  const ofContainer = ({ name: own, command, args, volumeMounts, ...rest }: z.infer<typeof Container>): [string, string][] => [
    ...flatten({ ...rest, command, ...(own === 'osd' ? { flags: flagsOf(args) } : { args }) }, own),
    ...volumeMounts.map(({ name: volume, mountPath, ...how }): [string, string] => [
      `${own}.mounts.${mountPath}`,
      JSON.stringify({ ...sourceOf(volume), ...how }),
    ]),
  ];
  return new Map([
    ...flatten({ name, labels, annotations, ownerReferences: JSON.stringify(ownerReferences), ...spec }, 'deployment'),
    ...flatten({ ...(template.metadata as object), ...pod, initContainers: initContainers.map((one) => one.name) }, 'pod'),
    ...containers.flatMap(ofContainer),
  ]);
}

/**
 * Takes two lists as kubectl prints them. Returns each difference that has no reason above, and each reason that no
 * difference needs any more.
 */
export function unexplainedDifferences(rooks: unknown, own: unknown): string[] {
  const spirulas = List.parse(own).items;
  const differences = List.parse(rooks).items.flatMap((rook) => {
    const id = rook.metadata.labels['ceph-osd-id'];
    const adopted = spirulas.find(({ metadata }) => metadata.labels['spirula.dev/osd'] === id);
    if (!adopted) throw new Error(`Spirula has no Deployment for osd.${id}`);
    const [was, is] = [fieldsOf(rook), fieldsOf(adopted)];
    return [...new Set([...was.keys(), ...is.keys()])]
      .filter((field) => was.get(field) !== is.get(field))
      .map((field) => ({ field, text: `osd.${id} ${field}: ${was.get(field)} under Rook, ${is.get(field)} under Spirula` }));
  });
  const covers = (fields: string, field: string): boolean => new RegExp(`^(${fields})$`).test(field);
  return [
    ...differences.filter(({ field }) => !explained.some(([fields]) => covers(fields, field))).map(({ text }) => text),
    ...explained.filter(([fields]) => !differences.some(({ field }) => covers(fields, field))).map(([fields]) => `no longer differs: ${fields}`),
  ];
}
