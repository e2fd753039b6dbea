import { createReadStream } from 'node:fs';
import { UsageError } from '../errors.ts';

const maxBytes = 16 * 2 ** 20;

const causes: Record<string, string> = {
  ENOENT: 'it does not exist',
  EISDIR: 'it is a folder',
  EACCES: 'permission is denied',
};

/** Reads a user's file, or standard input for "-", in any Unicode form that an editor or a shell may have saved it in. */
export async function readText(file: string): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of (file === '-' ? process.stdin : createReadStream(file)) as AsyncIterable<Buffer>) {
      chunks.push(chunk);
      if ((size += chunk.length) > maxBytes) break;
    }
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException;
    throw new UsageError(`${file} cannot be read: ${causes[code] ?? message}.`);
  }
  if (size > maxBytes) throw new UsageError(`${file} is larger than 16 MiB. Give a file with only what is needed.`);
  const text = decode(Buffer.concat(chunks));
  if (text.includes('\0')) throw new UsageError(`${file} is not a text file. Save it as UTF-8.`);
  return text.replaceAll(/\r\n?/g, '\n').replaceAll(/^\uFEFF/gm, '');
}

function decode(bytes: Buffer): string {
  // These files begin with ASCII, so UTF-16 shows in its zero bytes even without a byte order mark.
  if ((bytes[0] === 0xff && bytes[1] === 0xfe) || (bytes[0] !== 0 && bytes[1] === 0))
    return new TextDecoder('utf-16le').decode(bytes);
  if ((bytes[0] === 0xfe && bytes[1] === 0xff) || (bytes[0] === 0 && bytes[1] !== 0))
    return new TextDecoder('utf-16be').decode(bytes);
  return new TextDecoder().decode(bytes);
}
