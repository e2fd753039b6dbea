export interface Line {
  /**
   * The line's bytes. The buffer is empty if the line contains a zero byte, which no record does, because a crash can
   * leave gigabytes of zeros at the end of a file.
   */
  bytes: Buffer;
  /** Whether the line ends in a newline. Only the last line can lack one. */
  whole: boolean;
}

/**
 * Splits a stream into lines, at newlines only. No byte is changed, because the log's hashes cover the bytes as they
 * were written. Each byte is copied once.
 */
export async function* linesOf(chunks: AsyncIterable<Buffer>): AsyncGenerator<Line> {
  let pieces: Buffer[] = [];
  let zeroed = false;
  for await (const chunk of chunks) {
    for (let start = 0; start < chunk.length;) {
      const newline = chunk.indexOf(10, start);
      const piece = chunk.subarray(start, newline < 0 ? chunk.length : newline);
      start += piece.length + 1;
      zeroed ||= piece.includes(0);
      if (zeroed) pieces = [];
      else pieces.push(piece);
      if (newline < 0) break;
      yield { bytes: Buffer.concat(pieces), whole: true };
      [pieces, zeroed] = [[], false];
    }
  }
  if (zeroed || pieces.length > 0) yield { bytes: Buffer.concat(pieces), whole: false };
}
