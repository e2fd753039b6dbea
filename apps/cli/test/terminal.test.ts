import { join } from 'node:path';
import { run } from '@spirula/runtime/exec';
import { expect, test } from 'vitest';
import { completionsOf, scripts } from '../src/commands/completion.ts';
import { progressLine } from '../src/operations/follow.ts';
import { painted } from '../src/output.ts';
import { createProgram } from '../src/program/program.ts';
import { fitted } from '../src/watch.ts';
import { root } from './helpers.ts';

test.each([
  ['re', ['replace', 'rebuild', 'remove', 'restart', 'reschedule', 'release', 'resume', 'report']],
  ['comp', ['completion']],
  ['-n backup backup re', ['restore', 'retention']],
  ['replace osd.3 --acc', ['--accept-degraded']],
  ['replace osd.3 --wait ', ['done', 'swap', 'none']],
  ['canary start re', ['remover', 'rescheduler']],
  ['plan -f ', []],
])('"%s" completes', async (line, words) => {
  expect(await completionsOf(createProgram(), line.split(' '))).toEqual(words);
});

test('bash completes through its script', async () => {
  const script = `spirula() { "$NODE" "$MAIN" "$@"; }\n${scripts.bash.join('\n')}\nCOMP_WORDS=(spirula stack --con); COMP_CWORD=2; _spirula; echo "\${COMPREPLY[@]}"`;
  expect(
    await run(['bash', '-c', script], { env: { NODE: process.execPath, MAIN: join(root, 'apps/cli/src/main.ts') } }),
  ).toBe('--context\n');
});

test('only a terminal without NO_COLOR gets colour', () => {
  const seen = [
    painted('is Stalled', { isTTY: true }, {}),
    painted('is Stalled', { isTTY: true }, { NO_COLOR: '1' }),
    painted('is Stalled', {}, {}),
  ];
  expect(seen).toEqual(['is \u001B[31mStalled\u001B[39m', 'is Stalled', 'is Stalled']);
});

test('a drain has a bar and an estimate', () => {
  const finishAt = new Date(Date.now() + 600_000).toISOString();
  expect(progressLine({ pgsLeft: 3, bytesLeft: 2 ** 30, bytesTotal: 2 ** 32, finishAt })).toMatch(
    /^\[#######---\] 75%, 1(\.0)? GiB left, about 10m\.$/,
  );
});

test('on a small screen, what is wrong stays', () => {
  const lines = [
    'head',
    'a  1/1  Ready  ok',
    'b  0/1  Stalled  bad',
    'c  1/1  Ready  ok',
    'd  1/1  Ready  ok',
    'operation',
  ];
  expect(fitted(lines, 4, 80)).toEqual(['head', 'b  0/1  Stalled  bad', 'operation', '(3 more lines)']);
  expect(fitted(lines, 6, 80)).toEqual(lines);
});
