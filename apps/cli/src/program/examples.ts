/**
 * The example arguments for each command's help, keyed by the command's words. A command that only groups subcommands
 * shows the examples of those subcommands.
 */
export const examples: Record<string, string> = {
  status: '-n rook-ceph --watch',
  ui: '-n rook-ceph',
  report: '-n rook-ceph -f report.tar.gz',
  disks: 'node-3',
  'disks reuse': 'node-3:sdb',
  'disks wipe': 'node-3:sdb',
  why: 'node-3:sdb',
  replace: 'osd.3 --yes --wait swap',
  rebuild: '--drifted --dry-run',
  remove: '--node node-3 --dry-run',
  approve: 'node-3',
  fill: 'osd.12 osd.13 --pace 8 --now',
  restart: 'osd.3',
  shell: 'osd.3 --for 30m',
  logs: 'osd.3 --previous',
  locate: 'osd.3',
  'maintenance enter': 'node-3',
  'maintenance exit': 'node-3',
  reschedule: 'deployment/web --to worker --dry-run',
  'node evacuate': 'node-3 --powered-off',
  'node restore': 'node-3',
  doctor: '-n rook-ceph',
  adopt: '--node node-3 --dry-run',
  release: '--node node-3 --dry-run',
  'keys export': '-f keys.age --passphrase-file pass',
  'keys import': '-f keys.age --passphrase-file pass',
  pause: 'osd.3',
  resume: 'osd.3',
  events: '--follow --since 10m',
  'audit log': '-f audit.jsonl --osd 3 --since 7d',
  'audit verify': '-f audit.jsonl --key public.pem',
  'canary start': 'remover --image example.com/spirula:next --shadow',
  'canary status': 'remover',
  'canary promote': 'remover',
  'canary abort': 'remover',
  'stack render': 'home.yaml --values rook',
  'stack diff': 'home.yaml',
  'stack apply': 'home.yaml',
  'backup run': '-n home --pool block media',
  'backup list': 'shop/db',
  'backup restore': 'shop/db --to-claim shop/db-restored',
  'backup verify': '--read-data 10',
  'backup prune': '--keep latest3,days30 --dry-run',
  'backup retention': 'latest3,days7 --now 2026-06-15T00:50Z < times.txt',
  plan: '-f cluster.yaml --disks node-1=lsblk.json',
  import: '-f values.yaml',
  completion: 'bash >> ~/.bashrc',
};

/** Returns the complete example command lines for a command and its subcommands. */
export const examplesOf = (words: string): string[] =>
  Object.entries(examples).flatMap(([own, rest]) =>
    `${own} `.startsWith(`${words} `) ? `spirula ${own} ${rest}` : [],
  );
