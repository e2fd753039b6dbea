import { mkdir, mkdtemp, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { runSuite } from '../src/suite.ts';

test('a suite goes on after a failure, keeps the logs of that shard, and resumes with what has not passed', async () => {
  const scratch = await mkdtemp(join(tmpdir(), 'spirula-suite-'));
  onTestFinished(() => rm(scratch, { recursive: true }));
  const [logs, folder] = [join(scratch, 'logs'), join(scratch, 'results')];
  await mkdir(logs);
  const ran = async (failing: string[], resume: boolean): Promise<string[]> => {
    const names: string[] = [];
    const run = async ({ name }: { name: string }): Promise<number> => {
      names.push(name);
      await writeFile(join(logs, 'lab.log'), name);
      if (name === 'b' && failing.includes(name)) throw new Error('Its lab did not start');
      return Number(failing.includes(name));
    };
    await runSuite({ shards: ['a', 'b', 'c'].map((name) => ({ name })), run, logs, folder, resume });
    return names;
  };

  expect(await ran(['a', 'b'], false)).toEqual(['a', 'b', 'c']);
  expect(await readFile(join(folder, 'a/lab.log'), 'utf8')).toBe('a');
  expect(await ran(['b'], true)).toEqual(['a', 'b']);
  expect(await readdir(folder)).toEqual(['b', 'results.json']);
  expect(await ran([], false)).toEqual(['a', 'b', 'c']);
});
