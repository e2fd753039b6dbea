import { z } from 'zod';
import { time } from './replies.ts';

// An entry of the blocklist is either an IP address, which covers every client there, or one client by its address,
// port and nonce. The monitors store both without a protocol, and the OSDs compare them without one, so an entry holds
// for msgr1 and msgr2 alike.

const clientPattern = /^(?:(?:v1|v2|any):)?\[?([\da-f.:]+?)\]?:(\d+)\/(\d+)$/;

/** Returns the IP address of a client such as 192.0.2.1:0/3710147553, or undefined for any other text. */
export const addressOf = (client: string): string | undefined => clientPattern.exec(client)?.[1];

/** Whether the text names a single client. To Ceph, port 0 with nonce 0 means every client at that address. */
export const isOneClient = (text: string): boolean => clientPattern.test(text) && !text.endsWith(':0/0');

/** Formats an IP address or a client as "osd blocklist" takes it. */
export const blocklistArgument = (entry: string): string =>
  entry.includes('/') ? entry : `${entry.includes(':') ? `[${entry}]` : entry}:0/0`;

export const Blocklist = z
  .object({ epoch: z.number(), blocklist: z.record(z.string(), time) })
  .transform(({ epoch, blocklist }) => ({
    epoch,
    /** When the entry of each IP address and each client expires, in milliseconds since 1970. */
    entries: new Map(
      Object.entries(blocklist).map(([text, until = 0]) => [
        isOneClient(text) ? text : (addressOf(text) ?? text),
        until,
      ]),
    ),
  }));
export type Blocklist = z.infer<typeof Blocklist>;
