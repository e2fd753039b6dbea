const banner = Buffer.from('rbd diff v1\n');
/** The most bytes that are read for a header, which holds only a banner and the names of two snapshots. */
const maxHeader = 4096;

export interface Header {
  /** The snapshots between which it holds the changes. A whole export has no `from`. */
  from?: string;
  to?: string;
}

/** Takes the snapshots' names out of a layer, so that rbd neither asks for the one nor makes the other. */
export async function* withoutNames(
  layer: AsyncIterable<Buffer>,
  check: (header: Header) => void,
): AsyncGenerator<Buffer> {
  let head: Buffer | undefined = Buffer.alloc(0);
  const strip = (bytes: Buffer): Buffer => {
    if (!bytes.subarray(0, banner.length).equals(banner)) throw new Error('A layer of the backup is not an RBD export');
    const header: Header = {};
    let at = banner.length;
    for (const [tag, field] of [
      ['f', 'from'],
      ['t', 'to'],
    ] as const) {
      if (bytes.toString('latin1', at, at + 1) !== tag) continue;
      const end = at + 5 + bytes.readUInt32LE(at + 1);
      header[field] = bytes.toString('utf8', at + 5, end);
      at = end;
    }
    check(header);
    return Buffer.concat([banner, bytes.subarray(at)]);
  };
  for await (const chunk of layer) {
    if (!head) {
      yield chunk;
      continue;
    }
    head = Buffer.concat([head, chunk]);
    if (head.length < maxHeader) continue;
    yield strip(head);
    head = undefined;
  }
  if (head) yield strip(head);
}
