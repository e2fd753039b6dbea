import { createReadStream, openSync, writeSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { Transport } from '@spirula/kube';
import { writesFile } from './places.ts';

export interface Write {
  by: 'service' | 'site';
  /** When it was sent. */
  at: number;
  /** The version that it made, which orders the writes to one object. */
  version: number;
  method: 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  body: object;
}

/** Notes each write of this process that Kubernetes accepts. */
export function recordWrites(by: Write['by']): void {
  const file = openSync(writesFile, 'a');
  // oxlint-disable-next-line unbound-method
  const { send } = Transport.prototype;
  Transport.prototype.send = async function (this: Transport, method, path, body, fields): Promise<unknown> {
    const at = Date.now();
    const reply = await send.call(this, method, path, body, fields);
    const version = Number((reply as { metadata?: { resourceVersion?: string } }).metadata?.resourceVersion ?? 2 ** 52);
    if (method !== 'GET') writeSync(file, `${JSON.stringify({ by, at, version, method, path, body })}\n`);
    return reply;
  };
}

export async function recordedWrites(from: number, to: number): Promise<Write[]> {
  const writes: Write[] = [];
  for await (const line of createInterface(createReadStream(writesFile))) {
    const write = JSON.parse(line) as Write;
    if (write.at >= from && write.at < to) writes.push(write);
  }
  return writes;
}
