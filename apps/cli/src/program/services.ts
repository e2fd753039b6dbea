import { type Command, Option } from 'commander';
import { parseCount } from '../arguments.ts';
import { auditLog, auditVerify } from '../commands/audit.ts';
import { canaryStatus, endCanary, startCanary } from '../commands/canary.ts';
import { events } from '../commands/events.ts';
import { type AddCommand, dryRun, nats } from './options.ts';

/** Adds the commands that are about Spirula itself: what its services did, and which version of them runs. */
export function addServiceCommands(command: AddCommand): void {
  command('events', 'print what Spirula decided and did; with -o json, one CloudEvent a line')
    .option('-f, --follow', 'keep printing new events')
    .option('--since <duration>', 'how far back to begin', '1h')
    .option('--all', 'also each single decision and write')
    .addOption(nats())
    .action((_, self: Command) => events(self.optsWithGlobals()));

  const audit = command('audit', 'search the audit trail, or check a log');
  const log = ['-f, --filename <file>', 'an audit log, or its folder; - for standard input'] as const;
  audit
    .command('log')
    .description('print every decision and act, from a log or else from NATS')
    .option(...log)
    .addOption(nats())
    .option('--osd <id>', 'only those about this OSD')
    .option('--node <name>', 'only those about this node')
    .option('--operation <name>', 'only those of this operation')
    .option('--user <name>', 'only those of this user, or done for this user')
    .option('--changes', 'only what people did')
    .option('--since <when>', 'from this long ago (2h) or this time (2026-01-31T08:00Z)')
    .option('--until <when>', 'up to then')
    .action((_, self: Command) => auditLog(self.optsWithGlobals()));
  audit
    .command('verify')
    .description("check a log's chain and signatures; needs no cluster")
    .requiredOption(...log)
    .requiredOption('--key <file>', "the audit app's public key, from a copy that you trust")
    .option('--checkpoint <file>', 'a checkpoint that the log must reach (default: checkpoint.json beside it)')
    .action((_, self: Command) => auditVerify(self.optsWithGlobals()));

  const canary = command('canary', "try a service's new image on part of its work; -n defaults to spirula-system");
  canary
    .command('start <service>')
    .description('start one; it takes over the work or is rolled back by itself')
    .requiredOption('--image <image>', 'the image to try')
    .option('--steps <percentages>', 'its share of the keys in each step (default: 10,50,100)')
    .option('--step-time <duration>', 'the least time in each step (default: 2m)')
    .option('--min-passes <count>', 'the least work in each step (default: 20)', parseCount)
    .addOption(
      new Option('--shadow', "only decide, on stable's facts, and report differences").conflicts([
        'steps',
        'stepTime',
        'minPasses',
      ]),
    )
    .addOption(
      new Option('--wait <until>', 'when to return (default: done; for a shadow, started)').choices([
        'done',
        'started',
        'none',
      ]),
    )
    .option(...dryRun)
    .action((service: string, _, self: Command) => startCanary(service, self.optsWithGlobals()));
  canary
    .command('status [service]')
    .description('compare the tracks, and say what each canary waits for')
    .action((service: string | undefined, _, self: Command) => canaryStatus(service, self.optsWithGlobals()));
  for (const [verb, description] of [
    ['promote', 'skip the remaining steps, and give it all the work until stable has its image'],
    ['abort', 'stop it, and give its work back to stable'],
  ] as const) {
    canary
      .command(`${verb} <service>`)
      .description(description)
      .addOption(new Option('--wait <until>', 'when to return').choices(['done', 'none']).default('done'))
      .option(...dryRun)
      .action((service: string, _, self: Command) => endCanary(verb, service, self.optsWithGlobals()));
  }
}
