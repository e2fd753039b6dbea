import { Bus, type SpirulaEvent, typePrefix } from '@spirula/bus';
import { messageOf, pause } from '@spirula/runtime';
import { parseDuration } from '../arguments.ts';
import { UsageError } from '../errors.ts';
import { remark, say } from '../output.ts';
import type { GlobalOptions } from '../session.ts';

export interface EventsOptions extends GlobalOptions {
  follow?: boolean;
  since: string;
  nats?: string;
}

export async function events(options: EventsOptions): Promise<void> {
  const { follow = false, cluster, namespace, nats } = options;
  const since = new Date(Date.now() - parseDuration('--since', options.since));
  if (cluster !== undefined && !/^[a-z0-9-]+$/.test(cluster))
    throw new UsageError(`"${cluster}" is not the name of an OsdCluster.`);
  if (nats === undefined)
    throw new UsageError('Events are read from NATS. Give its address with --nats or SPIRULA_NATS_URL.');
  const bus = await Bus.connect(nats, 'spirula-cli', { patient: false }).catch((cause: unknown) => {
    throw new Error('NATS does not answer at the address in --nats or SPIRULA_NATS_URL', { cause });
  });

  // After an interruption the stream is read again from the start, since it may be a new one.
  const shown = new Set<string>();
  try {
    do {
      try {
        for await (const event of bus.tap({ cluster, since, follow })) {
          if (shown.has(event.source + event.id) || (namespace ?? event.data.namespace) !== event.data.namespace)
            continue;
          shown.add(event.source + event.id);
          say(options.output === 'json' ? JSON.stringify(event) : lineFor(event));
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

function lineFor({ time, type, data }: SpirulaEvent): string {
  return `${time}  ${data.cluster}  ${type.slice(typePrefix.length).padEnd(24)}  ${data.message}`;
}
