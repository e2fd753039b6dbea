import { z } from 'zod';

// Compares the Deployment that Rook made for an OSD with Spirula's for the same OSD, field by field.

/** Every way in which they may differ, with the reason. A pattern must match a whole field name. */
const explained: [fields: string, reason: string][] = [
  [
    'deployment.name|pod.name|(deployment|pod|deployment.selector).(labels|matchLabels).(app|app.kubernetes.io/.*)',
    "Rook's operator would rewrite or delete a Deployment that had its name and labels.",
  ],
  [
    '(deployment|pod|deployment.selector).(labels|matchLabels).(ceph[-_.].*|rook.*|osd|osd-store|device-(class|type)|encrypted|portable|failure-domain|topology-location-.*)',
    "These are Rook's record of the OSD. Spirula's record is one annotation, and a release writes them again.",
  ],
  [
    '(deployment|pod|deployment.selector).(labels|matchLabels|annotations).spirula.dev/.*|osd.env.SPIRULA_(OSD|MAPPINGS).value',
    "These are Spirula's record of the OSD.",
  ],
  ['pod.annotations.cephx-status', 'The generation of the cephx keys is kept in spirula.dev/settings.'],
  [
    'deployment.annotations.(banzaicloud.com/last-applied|deployment.kubernetes.io/revision)|deployment.revisionHistoryLimit',
    'These are the history of one object. A rollback of an OSD is made in the spec, so Spirula keeps no old ReplicaSets.',
  ],
  ['deployment.ownerReferences', 'Deleting a resource must not stop OSDs, so none owns the Deployment.'],
  ['pod.affinity(.nodeAffinity)?|osd.securityContext.readOnlyRootFilesystem', 'An empty value means the same as none.'],
  [
    'pod.initContainers|osd.command|osd.mounts./spirula|osd.mounts./etc/spirula/(connection|cephx|luks|luks-rotation)|osd.mounts./run/lock',
    "The agent does the work of Rook's init containers in the OSD's own container, and then becomes ceph-osd.",
  ],
  ['pod.hostIPC', "LVM and cryptsetup wait for the node's udev through a semaphore."],
  [
    'osd.env.(ROOK_.*|CEPH_VOLUME_(DEBUG|SKIP_RESTORECON).value)|osd.mounts./var/lib/rook',
    "Only Rook's own programs and scripts read these.",
  ],
  [
    'osd.env.CEPH_ARGS.value|(osd|log-collector).mounts./etc/ceph|osd.mounts./etc/spirula/override',
    "The agent writes ceph.conf from the monitors' addresses and the same ConfigMap of overrides.",
  ],
  ['osd.env.POD_NAMESPACE..*', 'It is the same value, taken from the pod.'],
  ['osd.env.CONTAINER_NAME.value', "Ceph shows it in the OSD's metadata, where it tells which claim the OSD is on."],
  ['osd.env.POD_CPU_(LIMIT|REQUEST)..*', 'Ceph does not read these.'],
  [
    'osd.env.POD_MEMORY_LIMIT..*',
    "It is set if there is a limit. With none, Kubernetes would give it all the node's memory, and each OSD would aim at 80% of that.",
  ],
  ['osd.(liveness|startup)Probe.exec.command', 'Both ask the admin socket for its status, at the same times.'],
  ['osd.flags.--default-mon-cluster-log-to-(stderr|file)', 'Only monitors read these.'],
  ['osd.terminationMessagePath', "The default lies under /dev, which is the node's own here."],
  ['osd.workingDir', 'Some builds of Ceph find their object classes relative to it, so it stays as the image has it.'],
  ['osd.securityContext.capabilities.drop', 'A privileged container has every capability, whatever it drops.'],
  [
    '(osd|log-collector).mounts.(/var/log/ceph|/var/lib/ceph/crash|/dev|/run/udev)|osd.mounts./dev/mapper',
    'They show the same folders of the node, which are made if they are missing. The log collector has only the one that it needs.',
  ],
  [
    'osd.mounts./var/lib/ceph/osd/ceph-\\d+',
    'The folder of an OSD on a claim is named by its uuid, like that of any other, and is filled at each start.',
  ],
  [
    'log-collector.(command|tty)|pod.shareProcessNamespace',
    'It has the OSD reopen its log through the admin socket, so it need not see its process.',
  ],
  [
    'log-collector.securityContext..*',
    "Under SELinux only a privileged container may write the node's log folder, and the pod is privileged already.",
  ],
  ['pod.(automountServiceAccountToken|enableServiceLinks)', 'An OSD asks Kubernetes nothing.'],
  [
    'pod.imagePullSecrets..*',
    "Those of Rook's service account are named in the pod, since it needs those of the agent's image too.",
  ],
];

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
  const ofContainer = ({
    name: own,
    command,
    args,
    volumeMounts,
    ...rest
  }: z.infer<typeof Container>): [string, string][] => [
    ...flatten({ ...rest, command, ...(own === 'osd' ? { flags: flagsOf(args) } : { args }) }, own),
    ...volumeMounts.map(({ name: volume, mountPath, ...how }): [string, string] => [
      `${own}.mounts.${mountPath}`,
      JSON.stringify({ ...sourceOf(volume), ...how }),
    ]),
  ];
  return new Map([
    ...flatten({ name, labels, annotations, ownerReferences: JSON.stringify(ownerReferences), ...spec }, 'deployment'),
    ...flatten(
      { ...(template.metadata as object), ...pod, initContainers: initContainers.map((one) => one.name) },
      'pod',
    ),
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
      .map((field) => ({
        field,
        text: `osd.${id} ${field}: ${was.get(field)} under Rook, ${is.get(field)} under Spirula`,
      }));
  });
  const covers = (fields: string, field: string): boolean => new RegExp(`^(${fields})$`).test(field);
  return [
    ...differences.filter(({ field }) => !explained.some(([fields]) => covers(fields, field))).map(({ text }) => text),
    ...explained
      .filter(([fields]) => !differences.some(({ field }) => covers(fields, field)))
      .map(([fields]) => `no longer differs: ${fields}`),
  ];
}
