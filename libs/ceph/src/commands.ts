import { channel } from 'node:diagnostics_channel';

// This file lists which Ceph commands only read, and which of the other commands each service's key may run.

const questions = new Set([
  'status',
  'health',
  'fsid',
  'versions',
  'device ls',
  ...['dump', 'stat', 'map', 'ls', 'ls-by-osd', 'ls-by-primary'].map((rest) => `pg ${rest}`),
  'config get',
  'mon dump',
  'config-key get',
  'auth get',
  'auth get-key',
  ...[
    'stat',
    'dump',
    'getmap',
    'tree',
    'crush rule dump',
    'df',
    'perf',
    'metadata',
    'safe-to-destroy',
    'ok-to-stop',
  ].map((rest) => `osd ${rest}`),
]);

const acts = channel('spirula.act');

/**
 * Reports a command to the audit trail, unless the command only reads. No command that Spirula sends contains a secret.
 */
export function noteAct(command: { prefix: string }, error?: Error): void {
  if (!questions.has(command.prefix)) acts.publish({ on: 'ceph', what: command.prefix, act: command, error });
}

/** A command, with any limit on its arguments in the syntax of Ceph's capabilities. */
type Allowed = string | [command: string, limit: string];

// "allow r" covers every query except those about keys. The other commands are listed one by one, because "osd rw"
// would also allow a destroy.
const allowed = {
  provisioner: {
    mon: [
      'osd down',
      'osd in',
      'osd out',
      'osd crush reweight',
      'osd crush create-or-move',
      'osd reweight',
      'osd primary-affinity',
      'osd purge-new',
      'osd require-osd-release',
      ['auth get-key', 'entity prefix osd.'],
      ['auth get', 'entity prefix osd.'],
      ['auth get', 'entity prefix client.osd-lockbox.'],
      ['auth rm', 'entity prefix osd.'],
    ],
    mgr: [],
  },
  'health-monitor': {
    mon: [
      ['osd set-group', 'flags=noout'],
      ['osd unset-group', 'flags=noout'],
    ],
    mgr: [],
  },
  remover: {
    mon: [
      'osd down',
      'osd in',
      'osd out',
      'osd crush reweight',
      'osd crush rm',
      'osd reweight',
      'osd pg-upmap',
      'osd pg-upmap-items',
      'osd rm-pg-upmap',
      'osd rm-pg-upmap-items',
      ['osd set', 'key=norebalance'],
      ['osd unset', 'key=norebalance'],
      ['config set', 'who=mgr name=mgr/balancer/active'],
      ['config-key get', 'key prefix dm-crypt/osd/'],
    ],
    mgr: ['osd destroy', 'osd purge'],
  },
  maintainer: {
    mon: [
      'osd reweight',
      'osd crush reweight',
      'osd crush rm-device-class',
      'osd crush set-device-class',
      'osd pg-upmap',
      'osd pg-upmap-items',
      'osd rm-pg-upmap',
      'osd rm-pg-upmap-items',
      ['osd set', 'key=norebalance'],
      ['osd unset', 'key=norebalance'],
    ],
    mgr: [],
  },
  rescheduler: { mon: ['osd blocklist'], mgr: [] },
  'rook-migrator': {
    mon: ['osd down', ['auth get', 'entity prefix osd.'], ['auth get', 'entity prefix client.osd-lockbox.']],
    mgr: [],
  },
} satisfies Record<string, Record<'mon' | 'mgr', Allowed[]>>;

export type CephService = keyof typeof allowed;
export const cephServices = Object.keys(allowed) as CephService[];
export const entityOf = (service: CephService): string => `client.spirula.${service}`;

/**
 * The OSD capabilities that are needed to list the watchers of an RBD image. librbd opens the image for that, and for a
 * clone also its parents, which Ceph-CSI keeps in the trash. None of these objects holds an image's data.
 */
const imageHeaders = ['rbd_id.', 'rbd_header.', 'rbd_info', 'rbd_directory', 'rbd_trash', 'rbd_object_map.']
  .map((prefix) => `allow r class-read object_prefix ${prefix}`)
  .join(', ');

export function capsOf(service: CephService): { mon: string; mgr: string; osd?: string } {
  const grant = (one: Allowed): string =>
    typeof one === 'string' ? `allow command "${one}"` : `allow command "${one[0]}" with ${one[1]}`;
  const list = (commands: Allowed[]): string => ['allow r', ...commands.map(grant)].join(', ');
  const { mon, mgr } = allowed[service];
  return { mon: list(mon), mgr: list(mgr), ...(service === 'rescheduler' && { osd: imageHeaders }) };
}
