import { version } from '@spirula/runtime';
import { Command, InvalidArgumentError, Option } from 'commander';
import { approve } from './commands/approve.ts';
import { disks } from './commands/disks.ts';
import { events } from './commands/events.ts';
import { importSpec } from './commands/import.ts';
import { operate } from './commands/operate.ts';
import { setPaused } from './commands/pause.ts';
import { plan } from './commands/plan.ts';
import { reuse } from './commands/reuse.ts';
import { status } from './commands/status.ts';
import { why } from './commands/why.ts';

export function createProgram(): Command {
  const program = new Command('spirula')
    .description('Runs the disks of a Ceph cluster on Kubernetes.')
    .version(version)
    .option('-n, --namespace <name>', "the OsdCluster's namespace (default: the context's)")
    .option('--context <name>', 'the kubeconfig context')
    .option('--cluster <name>', 'the OsdCluster, if there are several')
    .addOption(new Option('-o, --output <format>', 'the form of the result').choices(['text', 'json']))
    .configureHelp({ showGlobalOptions: true })
    .exitOverride();
  const command = (usage: string, description: string, example: string): Command =>
    program.command(usage).description(description).addHelpText('after', `\nExample:\n  spirula ${example}`);
  const file = [
    '-f, --filename <file>',
    'an OsdCluster, a CephCluster, Helm values or a HelmRelease; - for standard input',
  ] as const;
  const dryRun = ['--dry-run', 'say what would be done, and change nothing'] as const;

  command('status', 'show the cluster, its nodes, and what Spirula is waiting for', 'status -n rook-ceph').action(
    (_, self: Command) => status(self.optsWithGlobals()),
  );

  command('disks [node]', 'list every disk, with its use or the reason it is not used', 'disks node-3')
    .action((node: string | undefined, _, self: Command) => disks(node, self.optsWithGlobals()))
    .command('reuse <NODE:DISK>')
    .description('let a removed or replaced disk be taken again')
    .option(...dryRun)
    .action((disk: string, _, self: Command) => reuse(disk, self.optsWithGlobals()));

  command('why <subject>', 'explain a NODE, a NODE:DISK, a device set or an osd.N', 'why node-3:sdb').action(
    (subject: string, _, self: Command) => why(subject, self.optsWithGlobals()),
  );

  const yes = ['-y, --yes', 'do not ask'] as const;
  const until = (...choices: string[]): Option =>
    new Option('--wait <until>', 'when to return').choices(choices).default('done');
  const teardown = (self: Command): Command =>
    self
      .option(...yes)
      .option(
        '--accept-degraded',
        'go ahead once every PG has min_size complete copies elsewhere; also for a running one',
      )
      .option('--pace <pgs>', 'keep at most this many PGs moving; also for a running one', parseCount)
      .addOption(
        new Option('--cancel', 'stop the running one and restore its OSDs; possible until the destroy').conflicts([
          'acceptDegraded',
          'pace',
          'keepData',
        ]),
      )
      .addOption(new Option('--follow', 'follow the running one').conflicts(['cancel', 'dryRun']))
      .option('--dry-run', 'print the forecast, and change nothing');

  teardown(
    command(
      'replace <target...>',
      'swap the disk of OSDs (osd.3), or a disk (NODE:DISK), keeping ids and CRUSH places',
      'replace osd.3 --yes --wait swap',
    ),
  )
    .addOption(until('done', 'swap', 'none'))
    .action((names: string[], _, self: Command) => operate('Replace', names, self.optsWithGlobals()));

  teardown(
    command(
      'remove [target...]',
      'remove OSDs (osd.3), a disk (NODE:DISK), a node or a surplus for good',
      'remove --node node-3 --dry-run',
    ),
  )
    .option('--node <name>', 'every OSD on this node')
    .option('--device-set <name>', 'the OSDs that this set has beyond its count')
    .option('--keep-data', 'wipe and delete no disk or claim, and save dm-crypt keys to Secrets')
    .addOption(until('done', 'none'))
    .action((names: string[], _, self: Command) => operate('Remove', names, self.optsWithGlobals()));

  command('approve [proposal]', 'let the proposed removal of a dropped node begin', 'approve node-3')
    .option(...yes)
    .addOption(until('done', 'none'))
    .option(...dryRun)
    .action((name: string | undefined, _, self: Command) => approve(name, self.optsWithGlobals()));

  for (const [verb, description] of [
    ['pause', 'stop all automation, that for one OSD, or one operation and its backfill'],
    ['resume', 'undo a pause'],
  ]) {
    command(`${verb} [osd|operation]`, description ?? '', `${verb} osd.3`)
      .option(...dryRun)
      .action((osd: string | undefined, _, self: Command) => setPaused(verb === 'pause', osd, self.optsWithGlobals()));
  }

  command(
    'events',
    'print what Spirula decided and did; with -o json, one CloudEvent a line',
    'events --follow --since 10m',
  )
    .option('-f, --follow', 'keep printing new events')
    .option('--since <duration>', 'how far back to begin', '1h')
    .addOption(new Option('--nats <url>', 'the address of NATS').env('SPIRULA_NATS_URL'))
    .action((_, self: Command) => events(self.optsWithGlobals()));

  command(
    'plan',
    'say what a spec would do with each disk; needs no cluster',
    'plan -f cluster.yaml --disks node-1=lsblk.json',
  )
    .requiredOption(...file)
    .option('--disks <NODE=FILE...>', 'the output of "lsblk --json --output-all" on a node (default: ask the cluster)')
    .option('--offline', 'do not ask a cluster for disks')
    .action((_, self: Command) => plan(self.optsWithGlobals()));

  command('import', "print the OsdCluster that is equivalent to a Rook cluster's storage", 'import -f values.yaml')
    .requiredOption(...file)
    .action((_, self: Command) => importSpec(self.optsWithGlobals()));

  return program;
}

function parseCount(text: string): number {
  if (!/^[1-9]\d{0,4}$/.test(text)) throw new InvalidArgumentError('Expected a whole number from 1 to 99999.');
  return Number(text);
}
