/**
 * The OSDs of a PG. `raw` has the OSDs that CRUSH picks. `up` has the OSDs that the PG is to be on, after upmaps and
 * without any OSD that is down.
 */
export interface Placed {
  raw: number[];
  up: number[];
}

/** The OSDs of each PG, by PG id. A large cluster's is not a Map, which would take a hundred megabytes. */
export interface Placement extends Iterable<[pgid: string, placed: Placed]> {
  get(pgid: string): Placed | undefined;
}

/** Returns a placement in which each PG is where `change` says. It copies nothing. */
export function amended(placement: Placement, change: (pgid: string, placed: Placed) => Placed): Placement {
  return {
    get(pgid) {
      const placed = placement.get(pgid);
      return placed && change(pgid, placed);
    },
    *[Symbol.iterator]() {
      for (const [pgid, placed] of placement) yield [pgid, change(pgid, placed)];
    },
  };
}

/** The bytes of "[", "]", "0", "9" and the end of a line. */
const [opening, closing, zero, nine, newline] = [91, 93, 48, 57, 10];

/** Returns the numbers between the next pair of brackets. */
function listAt(output: Buffer, from: number): number[] {
  const numbers: number[] = [];
  let [at, number] = [from, -1];
  while (at < output.length && output[at] !== opening) at++;
  for (;;) {
    const byte = output[++at] ?? closing;
    if (byte >= zero && byte <= nine) number = Math.max(number, 0) * 10 + byte - zero;
    else if (number >= 0) {
      numbers.push(number);
      number = -1;
    }
    if (byte === closing) return numbers;
  }
}

/**
 * Reads the output of osdmaptool's --test-map-pgs-dump-all, or that of --test-map-pgs-dump, in which `up` has to stand
 * for `raw`. Both have a heading for each pool, and then a line for each of its PGs in order. Only the place of each line
 * is kept, and a line is parsed when it is needed.
 */
export function parsePlacement(output: Buffer): Placement {
  const pools = new Map<number, Uint32Array>();
  const lineAt = (at: number): string => output.toString('latin1', at, output.indexOf(newline, at));
  const nextLine = (at: number): number => output.indexOf(newline, at) + 1 || output.length;
  let at = 0;
  while (at < output.length && !lineAt(at).startsWith('#osd')) {
    const [, pool, count] = /^pool (\d+) pg_num (\d+)$/.exec(lineAt(at)) ?? [];
    at = nextLine(at);
    if (pool === undefined) continue;
    const lines = new Uint32Array(Number(count));
    for (let index = 0; index < lines.length; index++, at = nextLine(at)) lines[index] = at;
    const last = new RegExp(`^${pool}\\.${(lines.length - 1).toString(16)}\\s(raw \\()?\\[`);
    if (!last.test(lineAt(lines.at(-1) ?? 0)))
      throw new Error(`osdmaptool has not placed the ${count} PGs of pool ${pool}, or its output has changed`);
    pools.set(Number(pool), lines);
  }
  if (at >= output.length) throw new Error('osdmaptool has not finished, or its output has changed');

  const hasRaw = output.includes(' raw ([');
  const placedAt = (line: number): Placed => {
    const raw = listAt(output, line);
    return { raw, up: hasRaw ? listAt(output, output.indexOf(closing, line)) : raw };
  };
  return {
    get(pgid) {
      const line = pools.get(Number.parseInt(pgid))?.[Number.parseInt(pgid.slice(pgid.indexOf('.') + 1), 16)];
      return line === undefined ? undefined : placedAt(line);
    },
    *[Symbol.iterator]() {
      for (const [pool, lines] of pools)
        for (let index = 0; index < lines.length; index++)
          yield [`${pool}.${index.toString(16)}`, placedAt(lines[index] ?? 0)];
    },
  };
}
