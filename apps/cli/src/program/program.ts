import { serviceNamespace } from '@spirula/api';
import { version } from '@spirula/runtime';
import { Argument, Command, Option } from 'commander';
import { parseCount } from '../arguments.ts';
import { completionsOf, scripts } from '../commands/completion.ts';
import { disks } from '../commands/disks.ts';
import { handOver } from '../commands/hand-over.ts';
import { importSpec } from '../commands/import.ts';
import { locate } from '../commands/locate.ts';
import { enterMaintenance, exitMaintenance } from '../commands/maintenance.ts';
import { evacuate, restore } from '../commands/node.ts';
import { osds } from '../commands/osds.ts';
import { setPaused } from '../commands/pause.ts';
import { plan } from '../commands/plan.ts';
import { reschedule } from '../commands/reschedule.ts';
import { reuse } from '../commands/reuse.ts';
import { status } from '../commands/status.ts';
import { why } from '../commands/why.ts';
import { wipe } from '../commands/wipe.ts';
import { say } from '../output.ts';
import { addBackupCommands } from './backup.ts';
import { examplesOf } from './examples.ts';
import { addOperationCommands } from './operations.ts';
import { type AddCommand, dryRun, nats, until, yes } from './options.ts';
import { addServiceCommands } from './services.ts';
import { addStackCommands } from './stack.ts';
import { commandsUnder } from './tree.ts';

export function createProgram(): Command {
  const program = new Command('spirula')
    .description('Runs the disks of a Ceph cluster on Kubernetes.')
    .version(version)
    .option(
      '-n, --namespace <name>',
      "the OsdCluster's namespace (default: the context's, or that of the only OsdCluster)",
    )
    .option('--kubeconfig <file>', 'the kubeconfig (default: those in KUBECONFIG, or ~/.kube/config)')
    .option('--context <name>', 'the kubeconfig context')
    .option('--cluster <name>', 'the OsdCluster, if there are several')
    .addOption(new Option('-o, --output <format>', 'the form of the result').choices(['text', 'json']))
    .configureHelp({ showGlobalOptions: true })
    // As in kubectl, -n "$UNSET" means the context's namespace. To the API server, an empty namespace would mean every
    // namespace.
    .hook('preAction', (self) => {
      if (self.getOptionValue('namespace') === '') self.setOptionValue('namespace', undefined);
    })
    .exitOverride();
  const command: AddCommand = (usage, description) => program.command(usage).description(description);
  const file = [
    '-f, --filename <file>',
    'an OsdCluster, a CephCluster, Helm values, a HelmRelease or cephadm drive groups; - for standard input',
  ] as const;

  command('status', 'show what needs you, the nodes, and what Spirula is waiting for')
    .option('-w, --watch', 'keep it current')
    .addOption(new Option('--check', 'exit with 1 if anything needs a person').conflicts('watch'))
    .action((_, self: Command) => status(self.optsWithGlobals()));

  command('ui', 'serve a live, read-only page of the cluster on this machine')
    .option('--port <number>', 'on 127.0.0.1 (default: any free one)', parseCount)
    .addOption(nats())
    .action(async (_, self: Command) => (await import('../commands/ui.ts')).uiCommand(self.optsWithGlobals()));

  command('osds [bucket]', "list Ceph's OSDs as a tree of the CRUSH map, or those of one host or rack").action(
    (bucket: string | undefined, _, self: Command) => osds(bucket, self.optsWithGlobals()),
  );

  const disk = command('disks [node]', 'list every disk, with its use or the reason it is not used').action(
    (node: string | undefined, _, self: Command) => disks(node, self.optsWithGlobals()),
  );
  disk
    .command('reuse <NODE:DISK>')
    .description('let a removed, replaced or held disk become a new OSD, or one with unknown data be overwritten')
    .option(...dryRun)
    .action((name: string, _, self: Command) => reuse(name, self.optsWithGlobals()));
  disk
    .command('wipe <NODE:DISK>')
    .description('say what a disk that no OSD uses holds, and erase it')
    .option(...yes)
    .option(...dryRun)
    .action((name: string, _, self: Command) => wipe(name, self.optsWithGlobals()));

  command('why <subject>', 'explain an OSD, a node, a device set, or a disk by its serial or as NODE:DISK').action(
    (subject: string, _, self: Command) => why(subject, self.optsWithGlobals()),
  );

  addOperationCommands(command);
  command('locate <osd|disk>', "give the serial, slot and path of a disk, or of an OSD's, and light its LED")
    .option('--off', 'put the LED out')
    .option(...dryRun)
    .action((osd: string, _, self: Command) => locate(osd, self.optsWithGlobals()));

  const maintenance = command('maintenance', 'take a node down safely, and bring it back');
  for (const [verb, description, run] of [
    ['enter', 'check that its OSDs can stop, keep other nodes from going, and set noout', enterMaintenance],
    ['exit', 'undo that', exitMaintenance],
  ] as const) {
    maintenance
      .command(`${verb} <node>`)
      .description(description)
      .option(...dryRun)
      .action((node: string, _, self: Command) => run(node, self.optsWithGlobals()));
  }

  command(
    'reschedule [what...]',
    'move workloads (KIND/NAME), or those of the preset cnv or rook, through their owners',
  )
    .option('--to <nodes>', 'control-plane, worker, or node labels as KEY=VALUE,...')
    .option('-l, --selector <labels>', 'the workloads with these labels, as KEY=VALUE,...')
    .option('--name <name>', 'the WorkloadPlacement (default: made from what is moved)')
    .option('--deadline <duration>', 'roll back a move that takes longer (default: 10m)')
    .addOption(new Option('--undo', 'put the earlier values back').conflicts(['to', 'deadline']))
    .option(...yes)
    .addOption(until('done', 'none'))
    .option('--dry-run', 'check, print a diff for each owner, and change nothing')
    .action((names: string[], _, self: Command) => reschedule(names, self.optsWithGlobals()));

  const node = command('node', 'recover the workloads of a dead node, and take the node back');
  node
    .command('evacuate <node>')
    .description('fence it in Ceph, then move its RBD workloads')
    .option('--address <ip...>', 'an address of it that its Node does not list, such as that on a storage network')
    .addOption(
      new Option('--powered-off', 'you have made sure that it is off: everything may move').conflicts('detached'),
    )
    .option('--detached', 'you have detached every volume from it: everything may move')
    .option(...yes)
    .option(...dryRun)
    .action((name: string, _, self: Command) => evacuate(name, self.optsWithGlobals()));
  node
    .command('restore <node>')
    .description('lift its fence, once it has rebooted')
    .option(...dryRun)
    .action((name: string, _, self: Command) => restore(name, self.optsWithGlobals()));

  command('doctor', "check the connection, permissions, the namespace and Rook's settings, and print each fix")
    .option('--system-namespace <name>', 'the namespace of the services', serviceNamespace)
    .action(async (_, self: Command) => (await import('../commands/doctor.ts')).doctor(self.optsWithGlobals()));

  for (const [action, description] of [
    ['Adopt', 'take OSDs over from Rook, without moving data'],
    ['Release', 'hand OSDs back to Rook, without moving data'],
  ] as const) {
    command(action.toLowerCase(), description)
      .option('--node <name>', "the OSDs on this node's own disks")
      .option('--device-set <name>', 'the OSDs of this set')
      .option('--all', 'every node and device set, in turn')
      .option(...yes)
      .option('--cancel', 'stop the running one; OSDs that have moved stay moved')
      .addOption(until('done', 'none'))
      .option(...dryRun)
      .action((_, self: Command) => handOver(action, self.optsWithGlobals()));
  }

  const keys = command('keys', 'save or restore the LUKS keys that are kept in Secrets');
  for (const [verb, description] of [
    ['export', 'write them to a new, encrypted file'],
    ['import', 'make the Secrets that are missing from such a file'],
  ] as const) {
    keys
      .command(verb)
      .description(description)
      .requiredOption('-f, --filename <file>', 'the file of keys')
      .requiredOption('--passphrase-file <file>', 'a file whose first line is the passphrase')
      .option(...dryRun)
      // The module is loaded on demand, so that other commands do not wait for the ciphers to load.
      .action(async (_, self: Command) => (await import('../commands/keys.ts'))[`${verb}Keys`](self.optsWithGlobals()));
  }

  command('pause [osd|operation]', 'stop all automation, that for one OSD, or one operation and its backfill')
    .option(...dryRun)
    .action((osd: string | undefined, _, self: Command) => setPaused(true, osd, self.optsWithGlobals()));
  command('resume [osd|operation]', 'undo a pause, and put back Deployments that were edited by hand')
    .option('--now', "let the operation's data move at once, whatever policy.windows says")
    .option(...dryRun)
    .action((osd: string | undefined, _, self: Command) => setPaused(false, osd, self.optsWithGlobals()));

  addServiceCommands(command);
  addStackCommands(command);
  addBackupCommands(command);

  command('plan', 'say what a spec would do with each disk; needs no cluster')
    .requiredOption(...file)
    .option('--disks <NODE=FILE...>', 'the output of "lsblk --json --output-all" on a node (default: ask the cluster)')
    .option('--offline', 'do not ask a cluster for disks')
    .action((_, self: Command) => plan(self.optsWithGlobals()));

  command('import', "print the OsdCluster that is equivalent to a Rook cluster's storage, or to cephadm drive groups")
    .requiredOption(...file)
    .action((_, self: Command) => importSpec(self.optsWithGlobals()));

  command('report', 'write a support bundle, with no secrets')
    .option('-f, --filename <file>', 'a new .tar.gz file (default: named after the cluster and the time)')
    .option('--system-namespace <name>', 'the namespace of the services', serviceNamespace)
    .action(async (_, self: Command) => (await import('../commands/report.ts')).reportCommand(self.optsWithGlobals()));

  command('completion', 'print what makes a shell complete commands, nodes and OSDs')
    .addArgument(new Argument('<shell>').choices(Object.keys(scripts)))
    .action((shell: keyof typeof scripts) => say(scripts[shell]));
  program.command('complete [words...]', { hidden: true }).action(async (words: string[]) => {
    for (const word of await completionsOf(program, words)) say(word);
  });

  for (const { words, command: one } of commandsUnder(program))
    one.addHelpText('after', ['\nExample:', ...examplesOf(words)].join('\n  '));
  program.addHelpText('after', ['\nExample:', ...['status', 'replace'].flatMap(examplesOf)].join('\n  '));
  return program;
}
