import { messageOf } from '@spirula/runtime';
import { UsageError } from '../errors.ts';
import { show } from '../output.ts';
import { type GlobalOptions, Session } from '../session.ts';
import { connectToBus } from '../stream.ts';
import { followCluster } from '../ui/live.ts';
import { PageServer } from '../ui/server.ts';

export async function uiCommand(options: GlobalOptions & { port?: number; nats?: string }): Promise<void> {
  const { port = 0 } = options;
  if (port > 65_535) throw new UsageError('--port must be from 1 to 65535.');
  const session = await Session.open(options);
  const server = new PageServer();
  // The page is worth having without the audit trail, unless the user has asked for that by name.
  const nats = await (options.nats === undefined ? connectToBus(options).catch(messageOf) : connectToBus(options));
  const look = await followCluster(session, nats, () => server.changed());
  const url = await server.listen(port, look).catch((cause: unknown) => {
    // The process must exit explicitly, because the watches would keep it alive.
    setImmediate(() => process.exit());
    throw new Error(`Port ${port} cannot be used. Choose another with --port, or leave it out`, { cause });
  });
  show(options, { url }, () => [`${session.namespace}/${session.name} is at ${url}`, 'It only reads. Ctrl-C ends it.']);
}
