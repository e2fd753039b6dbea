import { someOf } from '@spirula/api';
import { Bus, isDetail, type SpirulaEvent, typePrefix } from '@spirula/bus';
import { messageOf } from '@spirula/runtime';
import { z } from 'zod';
import { UsageError } from './errors.ts';
import { forwardNats } from './nats-forward.ts';
import type { GlobalOptions } from './session.ts';

/** Connects to the NATS that `--nats` names, or else to that of the chart. */
export async function connectToBus(options: GlobalOptions & { nats?: string }): Promise<Bus> {
  const { url, login } =
    options.nats === undefined
      ? await forwardNats(options).catch((cause: unknown) => {
          throw new UsageError(
            `NATS cannot be reached through Kubernetes: ${messageOf(cause)}. Or give its address with --nats or SPIRULA_NATS_URL.`,
          );
        })
      : { url: options.nats, login: undefined };
  return Bus.connect(url, 'spirula-cli', { patient: false, login }).catch((cause: unknown) => {
    if (login) throw new Error('NATS does not answer through the forwarded port', { cause });
    const code = (cause as { code?: string }).code ?? '';
    if (code === 'AUTHORIZATION_VIOLATION')
      throw new Error(
        'NATS refuses this user. Set SPIRULA_NATS_USER to tap, and SPIRULA_NATS_PASSWORD to its password.',
      );
    if (/CERT|SIGNATURE/.test(code))
      throw new Error("NATS's certificate is not trusted. Set SPIRULA_NATS_CA to the file of its authority", { cause });
    throw new Error('NATS does not answer at the address in --nats or SPIRULA_NATS_URL', { cause });
  });
}

/** Returns an event's message. That of a single decision or act does not say what it is about, so that is put before it. */
export function messageFor(event: SpirulaEvent): string {
  const { osds = [], osd, node, operation, message, act } = event.data;
  if (!isDetail(event)) return message;
  const { prefix, ...words } = z.looseObject({ prefix: z.string() }).safeParse(act).data ?? {};
  const command = [prefix, ...Object.entries(words).map(([name, value]) => `${name}=${JSON.stringify(value)}`)].join(
    ' ',
  );
  const ids = osd === undefined ? osds : [osd];
  const about = [operation, someOf(ids.map((id) => `osd.${id}`)), node].filter(Boolean).join(', ') || event.subject;
  return `${about}: ${prefix === undefined ? message : message.replace(prefix, () => `ceph ${command}`)}`;
}

export function lineFor(event: SpirulaEvent, ...more: string[]): string {
  return [
    event.time,
    event.data.cluster,
    event.type.slice(typePrefix.length).padEnd(24),
    ...more,
    messageFor(event),
  ].join('  ');
}
