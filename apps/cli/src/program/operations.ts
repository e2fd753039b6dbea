import { type Command, Option } from 'commander';
import { parseCount } from '../arguments.ts';
import { approve } from '../commands/approve.ts';
import { fill } from '../commands/fill.ts';
import { logs, restart, shell } from '../commands/one-osd.ts';
import { operate, replace } from '../commands/operate.ts';
import { rebuild } from '../commands/rebuild.ts';
import { type AddCommand, dryRun, now, until, yes } from './options.ts';

const pace = ['--pace <pgs>', 'keep at most this many PGs moving; also for a running one', parseCount] as const;

/** Adds the commands that act on OSDs. */
export function addOperationCommands(command: AddCommand): void {
  const teardown = (self: Command): Command =>
    self
      .option(...yes)
      .option(
        '--accept-degraded',
        'go ahead once every PG has min_size complete copies elsewhere; also for a running one',
      )
      .option(...pace)
      .option(...now)
      .addOption(
        new Option('--cancel', 'stop the running one and restore its OSDs; possible until the destroy').conflicts([
          'acceptDegraded',
          'pace',
          'now',
          'keepData',
        ]),
      )
      .addOption(new Option('--follow', 'follow the running one').conflicts(['cancel', 'dryRun']))
      .option('--dry-run', 'print the forecast, and change nothing');

  teardown(
    command(
      'replace [target...]',
      'swap the disk of OSDs (osd.3), or a disk (NODE:DISK), keeping ids and CRUSH places',
    ),
  )
    .addOption(
      new Option(
        '--with <NODE:DISK>',
        'copy the data straight to this spare disk, or to the new OSDs of a NODE; the ids change',
      ).conflicts('acceptDegraded'),
    )
    .option('--node <name>', 'with --with: every OSD on this node')
    .addOption(until('done', 'swap', 'none'))
    .action((names: string[], _, self: Command) => replace(names, self.optsWithGlobals()));

  teardown(command('rebuild [target...]', 'make OSDs (osd.3) or a disk (NODE:DISK) match the spec, keeping their ids'))
    .option('--node <name>', 'every OSD on the disks of this node, one disk at a time')
    .option('--drifted', 'every OSD that differs from the spec, one disk at a time')
    .option('--destroy', 'make an OSD again even if its database or class could be changed in place')
    .addOption(until('done', 'none'))
    .action((names: string[], _, self: Command) => rebuild(names, self.optsWithGlobals()));

  teardown(command('remove [target...]', 'remove OSDs (osd.3), a disk (NODE:DISK), a node or a surplus for good'))
    .option('--node <name>', 'every OSD on this node')
    .option('--device-set <name>', 'the OSDs that this set has beyond its count')
    .option('--keep-data', 'wipe and delete no disk or claim, and save dm-crypt keys to Secrets')
    .addOption(until('done', 'none'))
    .action((names: string[], _, self: Command) => operate('Remove', names, self.optsWithGlobals()));

  command('approve [proposal]', 'let a proposed removal or replacement begin')
    .option(...yes)
    .addOption(until('done', 'swap', 'none'))
    .option(...dryRun)
    .action((name: string | undefined, _, self: Command) => approve(name, self.optsWithGlobals()));

  command('fill <osd...>', 'give OSDs their share of the data, or follow, change or cancel the fill that is running')
    .option(...yes)
    .option(...pace)
    .option(...now)
    .addOption(new Option('--cancel', 'stop the running one, and move its data back').conflicts(['pace', 'now']))
    .addOption(until('done', 'none'))
    .option(...dryRun)
    .action((names: string[], _, self: Command) => fill(names, self.optsWithGlobals()));

  command('restart <osd>', 'restart one OSD, once every PG can do without it')
    .option(...yes)
    .option('--cancel', 'stop the running one')
    .addOption(new Option('--follow', 'follow the running one').conflicts(['cancel', 'dryRun']))
    .addOption(until('done', 'none'))
    .option(...dryRun)
    .action((osd: string, _, self: Command) => restart(osd, self.optsWithGlobals()));
  command('shell <osd> [command...]', "stop one OSD safely, and open a shell with its disks and Ceph's tools")
    .option(...yes)
    .option('--for <duration>', 'start the OSD again after this long at the latest', '1h')
    .option('--cancel', 'end the open one, and start the OSD again')
    .option(...dryRun)
    .action((osd: string, words: string[], _, self: Command) => shell(osd, words, self.optsWithGlobals()));
  command('logs <osd>', "print the log of an OSD's pod")
    .option('--tail <lines>', 'how many of its last lines', parseCount, 200)
    .option('-p, --previous', 'that of the last run, which has crashed')
    .addOption(new Option('-f, --follow', 'keep printing').conflicts('previous'))
    .action((osd: string, _, self: Command) => logs(osd, self.optsWithGlobals()));
}
