import { createPublicKey, type KeyObject } from 'node:crypto';
import { access, constants, open, readFile, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { plural } from '@spirula/api';
import {
  checkpointFile,
  linesOf,
  logFile,
  parseRecord,
  readCheckpoint,
  readSegments,
  verifyLog,
} from '@spirula/audit-log';
import { isChange, SpirulaEvent } from '@spirula/bus';
import { messageOf } from '@spirula/runtime';
import { parseMoment } from '../arguments.ts';
import { UsageError } from '../errors.ts';
import { remark, say, sayJson, show } from '../output.ts';
import { type GlobalOptions, parseOsd } from '../session.ts';
import { exitWhenOutputEnds } from '../standard-streams.ts';
import { connectToBus, lineFor } from '../stream.ts';

export interface LogOptions extends GlobalOptions {
  filename?: string;
  nats?: string;
  osd?: string;
  node?: string;
  operation?: string;
  user?: string;
  changes?: boolean;
  since?: string;
  until?: string;
}

/** Opens an audit log. `name` is the log's file, the folder that holds that file, or "-" for standard input. */
async function openLog(name: string, since?: Date): Promise<{ path: string; chunks: AsyncIterable<Buffer> }> {
  if (name === '-') return { path: name, chunks: process.stdin };
  try {
    if (!(await stat(name)).isDirectory()) return { path: name, chunks: (await open(name)).createReadStream() };
    await access(join(name, logFile), constants.R_OK);
    return { path: join(name, logFile), chunks: readSegments(name, since) };
  } catch (error) {
    throw new UsageError(`The log cannot be read: ${messageOf(error)}`);
  }
}

async function* eventsInFile(name: string, since: number): AsyncGenerator<SpirulaEvent> {
  let [number, isLog] = [0, false];
  for await (const { bytes } of linesOf((await openLog(name, new Date(since))).chunks)) {
    const record = parseRecord(bytes);
    // The first lines of a log may be damaged too, so they are complained of only once it is known to be one.
    if (record && !isLog && number > 0)
      remark(`The first ${plural(number, 'line')} cannot be read. "spirula audit verify" checks the log.`);
    [number, isLog] = [record?.n ?? number + 1, isLog || record !== undefined];
    if (!isLog || record?.type === 'checkpoint' || record?.type === 'segment') continue;
    const event = record?.type === 'event' ? SpirulaEvent.safeParse(record.event).data : undefined;
    if (event) yield event;
    else if (record?.type === 'gap') remark(`A gap, noticed at ${record.at}: ${record.why}`);
    else remark(`Line ${number} holds no event. "spirula audit verify" checks the log.`);
  }
  if (number > 0 && !isLog) throw new UsageError(`${name} is not an audit log of format 1.`);
}

async function* eventsOnBus(options: LogOptions, since: number): AsyncGenerator<SpirulaEvent> {
  const bus = await connectToBus(options);
  try {
    yield* bus.tap({ since: new Date(since), follow: false });
  } finally {
    await bus.close();
  }
}

export async function auditLog(options: LogOptions): Promise<void> {
  const { filename, node, operation, cluster, namespace } = options;
  const osd = options.osd === undefined ? undefined : parseOsd(options.osd);
  const since = options.since === undefined ? 0 : parseMoment('--since', options.since);
  const until = options.until === undefined ? Infinity : parseMoment('--until', options.until);
  if (since > until) throw new UsageError('--since is later than --until.');
  exitWhenOutputEnds();
  for await (const event of filename === undefined ? eventsOnBus(options, since) : eventsInFile(filename, since)) {
    const { data } = event;
    const time = Date.parse(event.time);
    const fields = [
      [node, data.node],
      [operation, data.operation],
      [options.user, data.requester],
      [cluster, data.cluster],
      [namespace, data.namespace],
    ];
    if (time < since || time > until || fields.some(([wanted, has]) => wanted !== undefined && wanted !== has))
      continue;
    if (options.changes && !isChange(event)) continue;
    if (osd !== undefined && data.osd !== osd && !data.osds?.includes(osd)) continue;
    if (options.output === 'json') sayJson(event);
    else say(lineFor(event, data.requester ?? 'unnamed'));
  }
}

async function readKey(path: string): Promise<KeyObject> {
  const key = await readFile(path)
    .then(createPublicKey)
    .catch((error: unknown) => {
      throw new UsageError(`--key ${path} is not a public key in PEM form: ${messageOf(error)}`);
    });
  if (key.asymmetricKeyType !== 'ed25519') throw new UsageError(`--key ${path} is not an Ed25519 key.`);
  return key;
}

export async function auditVerify(
  options: GlobalOptions & { filename: string; key: string; checkpoint?: string },
): Promise<void> {
  const key = await readKey(options.key);
  const { path, chunks } = await openLog(options.filename);
  const anchorPath = options.checkpoint ?? join(dirname(path), checkpointFile);
  const anchor = await readCheckpoint(anchorPath).catch((error: unknown) => {
    throw new UsageError(messageOf(error));
  });
  if (!anchor)
    throw new UsageError(
      `There is no ${anchorPath}. Only a checkpoint shows that the end of a log is there: name one with --checkpoint.`,
    );

  const { lines, events, signedAt, gaps, problem, first } = await verifyLog(chunks, key, anchor);
  const isAnchored = anchor.n >= (first?.n ?? 1) - 1;
  const result = problem ? 'Damaged' : gaps.length > 0 || !isAnchored ? 'Incomplete' : 'Whole';
  show(options, { result, firstLine: first?.n, lines, events, signedAt, anchoredAt: anchor.at, gaps, problem }, () => [
    ...(problem ? [`Damaged: ${problem.message}`] : []),
    ...gaps.map(({ n, at, why }) => `A gap on line ${n}, noticed at ${at}: ${why}`),
    ...(lines > 0
      ? [
          `${first && first.n > 1 ? `The lines from ${first.n} (${first.at}) to ${lines}` : `The first ${plural(lines, 'line')}`}, with ${plural(events, 'event')}, are as signed at ${signedAt}.`,
        ]
      : []),
    ...(problem
      ? []
      : [
          isAnchored
            ? `Nothing was cut from what it held at ${anchor.at}.`
            : `The checkpoint of ${anchor.at} is older than what is kept, so a cut tail would not show. Give a later one.`,
        ]),
  ]);
  if (result !== 'Whole') process.exitCode = 1;
}
