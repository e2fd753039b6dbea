import { openSync, readFileSync, writeSync } from 'node:fs';
import { Transport } from '@spirula/kube';
import { writesFile } from './paths.ts';

/** Notes the time of each write of this process that Kubernetes accepts. */
export function recordWrites(): void {
  const file = openSync(writesFile, 'a');
  // oxlint-disable-next-line unbound-method
  const { send } = Transport.prototype;
  Transport.prototype.send = async function (this: Transport, method, path, body): Promise<unknown> {
    const at = Date.now();
    const reply = await send.call(this, method, path, body);
    if (method !== 'GET') writeSync(file, `${at}\n`);
    return reply;
  };
}

/** How many writes the services have made since that time. */
export function writesSince(from: number): number {
  return readFileSync(writesFile, 'utf8')
    .split('\n')
    .filter((at) => Number(at) >= from).length;
}
