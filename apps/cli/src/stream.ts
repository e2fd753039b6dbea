import { Bus, type SpirulaEvent, typePrefix } from '@spirula/bus';
import { UsageError } from './errors.ts';

export function connectToBus(url: string | undefined): Promise<Bus> {
  if (url === undefined)
    throw new UsageError('Events are read from NATS. Give its address with --nats or SPIRULA_NATS_URL.');
  return Bus.connect(url, 'spirula-cli', { patient: false }).catch((cause: unknown) => {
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

export function lineFor({ time, type, data }: SpirulaEvent, ...more: string[]): string {
  return [time, data.cluster, type.slice(typePrefix.length).padEnd(24), ...more, data.message].join('  ');
}
