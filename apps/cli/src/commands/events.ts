import { isDetail } from '@spirula/bus';
import { messageOf, pause } from '@spirula/runtime';
import { parseDuration } from '../arguments.ts';
import { UsageError } from '../errors.ts';
import { remark, say, sayJson } from '../output.ts';
import type { GlobalOptions } from '../session.ts';
import { exitWhenOutputEnds } from '../standard-streams.ts';
import { connectToBus, lineFor } from '../stream.ts';

export interface EventsOptions extends GlobalOptions {
  follow?: boolean;
  all?: boolean;
  since: string;
  nats?: string;
}

export async function events(options: EventsOptions): Promise<void> {
  const { follow = false, cluster, namespace } = options;
  const since = new Date(Date.now() - parseDuration('--since', options.since));
  if (cluster !== undefined && !/^[a-z0-9-]+$/.test(cluster))
    throw new UsageError(`"${cluster}" is not the name of an OsdCluster.`);
  const bus = await connectToBus(options);
  exitWhenOutputEnds();

  // After an interruption the stream is read again from the start, because NATS may have a new stream by then. This set
  // keeps an event from being printed twice.
  const shown = new Set<string>();
  try {
    do {
      try {
        for await (const event of bus.tap({ cluster, since, follow })) {
          if (isDetail(event) && !options.all) continue;
          if (shown.has(event.source + event.id) || (namespace ?? event.data.namespace) !== event.data.namespace)
            continue;
          shown.add(event.source + event.id);
          if (options.output === 'json') sayJson(event);
          else say(lineFor(event));
        }
      } catch (error) {
        if (!follow) throw new Error('The event stream cannot be read', { cause: error });
        remark(`The event stream was interrupted (${messageOf(error)}). Trying again.`);
        await pause(2000);
      }
    } while (options.follow);
  } finally {
    await bus.close();
  }
}
