import { version } from '@spirula/runtime';
import { Command, Option } from 'commander';
import { disks } from './commands/disks.ts';
import { events } from './commands/events.ts';
import { importSpec } from './commands/import.ts';
import { setPaused } from './commands/pause.ts';
import { plan } from './commands/plan.ts';
import { replace } from './commands/replace.ts';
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

  command('disks [node]', 'list every disk, with its use or the reason it is not used', 'disks node-3').action(
    (node: string | undefined, _, self: Command) => disks(node, self.optsWithGlobals()),
  );

  command('why <subject>', 'explain a NODE, a NODE:DISK, a device set or an osd.N', 'why node-3:sdb').action(
    (subject: string, _, self: Command) => why(subject, self.optsWithGlobals()),
  );

  command('replace <osd>', "swap an OSD's disk, keeping its id and CRUSH place", 'replace osd.3 --yes --wait swap')
    .option('-y, --yes', 'do not ask')
    .option('--cancel', 'stop the running replacement and restore the OSD; possible until the destroy')
    .addOption(new Option('--follow', 'follow the running replacement').conflicts(['cancel', 'dryRun']))
    .addOption(new Option('--wait <until>', 'when to return').choices(['done', 'swap', 'none']).default('done'))
    .option(...dryRun)
    .action((osd: string, _, self: Command) => replace(osd, self.optsWithGlobals()));

  for (const [verb, description] of [
    ['pause', 'stop all automation, or that for one OSD, for a repair by hand'],
    ['resume', 'undo a pause'],
  ]) {
    command(`${verb} [osd]`, description ?? '', `${verb} osd.3`)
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
