import { createPublicKey, type KeyObject } from 'node:crypto';
import { open, readFile, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { plural } from '@spirula/api';
import { checkpointFile, linesOf, logFile, parseRecord, readCheckpoint, verifyLog } from '@spirula/audit-log';
import { SpirulaEvent } from '@spirula/bus';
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
  since?: string;
  until?: string;
}

/** Opens an audit log. `name` is the log's file, the folder that holds that file, or "-" for standard input. */
async function openLog(name: string): Promise<{ path: string; chunks: AsyncIterable<Buffer> }> {
  if (name === '-') return { path: name, chunks: process.stdin };
  try {
    const path = (await stat(name)).isDirectory() ? join(name, logFile) : name;
    return { path, chunks: (await open(path)).createReadStream() };
  } catch (error) {
    throw new UsageError(`The log cannot be read: ${messageOf(error)}`);
  }
}

async function* eventsInFile(name: string): AsyncGenerator<SpirulaEvent> {
  let number = 0;
  for await (const { bytes } of linesOf((await openLog(name)).chunks)) {
    const record = parseRecord(bytes);
    number++;
    if (!record && number === 1) throw new UsageError(`${name} is not an audit log of format 1.`);
    if (record?.type === 'checkpoint') continue;
    const event = record?.type === 'event' ? SpirulaEvent.safeParse(record.event).data : undefined;
    if (event) yield event;
    else if (record?.type === 'gap') remark(`A gap, noticed at ${record.at}: ${record.why}`);
    else remark(`Line ${number} holds no event. "spirula audit verify" checks the log.`);
  }
}

async function* eventsOnBus(url: string | undefined, since: number): AsyncGenerator<SpirulaEvent> {
  if (url === undefined)
    throw new UsageError('Name a log with -f, or give the address of NATS with --nats or SPIRULA_NATS_URL.');
  const bus = await connectToBus(url);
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
  for await (const event of filename === undefined ? eventsOnBus(options.nats, since) : eventsInFile(filename)) {
    const { data } = event;
    const time = Date.parse(event.time);
    const fields = [
      [node, data.node],
      [operation, data.operation],
      [cluster, data.cluster],
      [namespace, data.namespace],
    ];
    if (time < since || time > until || fields.some(([wanted, has]) => wanted !== undefined && wanted !== has))
      continue;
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

  const { lines, events, signedAt, gaps, problem } = await verifyLog(chunks, key, anchor);
  const result = problem ? 'Damaged' : gaps.length > 0 ? 'Incomplete' : 'Whole';
  show(options, { result, lines, events, signedAt, anchoredAt: anchor.at, gaps, problem }, () => [
    ...(problem ? [`Damaged: ${problem.message}`] : []),
    ...gaps.map(({ n, at, why }) => `A gap on line ${n}, noticed at ${at}: ${why}`),
    ...(lines > 0
      ? [`The first ${plural(lines, 'line')}, with ${plural(events, 'event')}, are as signed at ${signedAt}.`]
      : []),
    ...(problem ? [] : [`Nothing was cut from what it held at ${anchor.at}.`]),
  ]);
  if (result !== 'Whole') process.exitCode = 1;
}
