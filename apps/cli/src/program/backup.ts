import { defaultRule } from '@spirula/backup/retention';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { parseCount } from '../arguments.ts';
import { type AddCommand, dryRun } from './options.ts';

function parsePercent(text: string): number {
  if (!/^(100|\d{1,2})%?$/.test(text)) throw new InvalidArgumentError('Expected a percentage from 0 to 100.');
  return Number.parseInt(text, 10);
}

function parseDrills(text: string): number {
  return text === '0' ? 0 : parseCount(text);
}

const parseList = (text: string, earlier: string[] = []): string[] => [...earlier, ...text.split(',')];

export function addBackupCommands(command: AddCommand): void {
  const backup = command('backup', 'back up and restore RBD volumes, with rbd and restic');
  const onRepository = (usage: string, description: string): Command =>
    backup
      .command(usage)
      .description(description)
      .addOption(new Option('-r, --repository <where>', 'a path, or s3:https://HOST/BUCKET').env('RESTIC_REPOSITORY'))
      .addOption(new Option('--password-file <file>', "the repository's password").env('RESTIC_PASSWORD_FILE'));
  const onCeph = (usage: string, description: string): Command =>
    onRepository(usage, description)
      .option(
        '--ceph-secret <name>',
        "a Secret with a Ceph key's userID and userKey (default: this machine's ceph.conf)",
      )
      .option('--monitors <address...>', "with --ceph-secret (default: those of the namespace's Rook cluster)")
      .option(
        '--cluster-id <id...>',
        "Ceph-CSI's clusterID for this Ceph cluster, if its configuration does not tell",
        parseList,
      )
      .option(...dryRun);
  const readData = ['--read-data <percent>', 'how much of the data to read and check', parsePercent, 100] as const;
  const keep = ['--keep <rule>', 'the retention rule', defaultRule] as const;
  const keepDeleted = ['--keep-deleted <rule>', 'the rule for claims that are deleted (default: keep all)'] as const;
  const fsid = ['--fsid <fsid>', 'the Ceph cluster whose backups are meant, or the start of its fsid'] as const;

  onCeph('run', 'back up the volume of each bound claim in some pools, then drill and prune')
    .requiredOption('--pool <name...>', 'the pools')
    .option('--parallel <count>', 'how many volumes at once', parseCount, 4)
    .option('--full', 'read each image whole')
    .option('--scratch <folder>', 'a tmpfs where changes wait for restic (default: /dev/shm)')
    .option('--drills <count>', 'how many of the backups are restored and compared', parseDrills, 1)
    .option(...keep)
    .option(...keepDeleted)
    .option(...readData)
    .option('--no-prune', 'delete no backup')
    .action(async (_, self: Command) => (await import('../commands/backup-run.ts')).runCommand(self.optsWithGlobals()));

  onRepository('list [NAMESPACE/CLAIM]', 'list the backups').action(
    async (claim: string | undefined, _, self: Command) =>
      (await import('../commands/backup-repository.ts')).listCommand(claim, self.optsWithGlobals()),
  );

  onCeph('restore <backup>', "restore a backup, by its id or as a claim's newest, to a new image or claim")
    .option('--before <when>', 'the newest up to this long ago (2d) or this time (2026-01-31T08:00Z)')
    .option(...fsid)
    .option('--to-image <POOL/IMAGE>', 'the new image')
    .addOption(new Option('--to-claim <NAMESPACE/NAME>', 'the new claim').conflicts(['toImage', 'dataPool']))
    .option('--data-pool <name>', "the new image's erasure-coded pool")
    .addOption(
      new Option('--storage-class <name>', "the new claim's class (default: the old one's)").conflicts('toImage'),
    )
    .action(async (which: string, _, self: Command) =>
      (await import('../commands/backup-restore.ts')).restoreCommand(which, self.optsWithGlobals()),
    );

  onRepository('verify', 'check that every backup is whole')
    .option(...readData)
    .action(async (_, self: Command) =>
      (await import('../commands/backup-repository.ts')).verifyCommand(self.optsWithGlobals()),
    );

  onRepository('prune [NAMESPACE/CLAIM]', 'verify, then delete the backups that a rule does not keep')
    .option(...fsid)
    .option(...keep)
    .option(...keepDeleted)
    .option(...readData)
    .option('-y, --yes', 'do not ask')
    .option(...dryRun)
    .action(async (claim: string | undefined, _, self: Command) =>
      (await import('../commands/backup-repository.ts')).pruneCommand(claim, self.optsWithGlobals()),
    );

  backup
    .command('retention <rule>')
    .description('read one time on each line of standard input, and print those that a rule keeps')
    .option('--now <time>', 'when the rule is applied (default: now)')
    .action(async (rule: string, _, self: Command) =>
      (await import('../commands/backup-retention.ts')).tryRetention(rule, self.optsWithGlobals()),
    );
}
