import { messageOf, pause } from '@spirula/runtime';
import { remark, say, sayJson } from './output.ts';
import { exitWhenOutputEnds, write } from './standard-streams.ts';

export interface Screen {
  view: object;
  lines: () => string[];
}

const everyMs = 2000;

/**
 * Keeps a command's result current. A terminal is redrawn. Any other stream gets the result again whenever the result
 * has changed, and so does a terminal under -o json, which prints each result on one line.
 */
export async function keepShowing(
  { output }: { output?: string },
  first: Screen,
  look: () => Promise<Screen>,
): Promise<never> {
  exitWhenOutputEnds();
  const { stdout } = process;
  const redraws = stdout.isTTY && output !== 'json';
  let last = '';
  const draw = ({ view, lines }: Screen): void => {
    const text = JSON.stringify(view);
    if (redraws) {
      write(stdout, '\u001B[H\u001B[J');
      say(...fitted(lines(), stdout.rows - 1, stdout.columns));
    } else if (text !== last) {
      if (output === 'json') sayJson(view);
      else say(...lines(), '');
    }
    last = text;
  };
  for (draw(first); ;) {
    await pause(everyMs);
    await look().then(draw, (error: unknown) => remark(`This is out of date: ${messageOf(error)}`));
  }
}

/**
 * Drops lines until the rest fit on the screen. Rows that are Ready are dropped first, so that the problems stay
 * visible.
 */
export function fitted(lines: string[], rows: number, columns: number): string[] {
  const heightOf = (line: string): number => Math.ceil(line.length / columns) || 1;
  let excess = lines.reduce((sum, line) => sum + heightOf(line), 0) - rows;
  if (!(excess > 0)) return lines;
  const dropped = new Set<number>();
  const fromLast = [...lines.entries()].slice(1).reverse();
  for (const [index, line] of [...fromLast.filter(([, one]) => / {2}Ready {2}/.test(one)), ...fromLast]) {
    if (excess < 0 || dropped.has(index)) continue;
    dropped.add(index);
    excess -= heightOf(line);
  }
  return [...lines.filter((_, index) => !dropped.has(index)), `(${dropped.size} more lines)`];
}
