import { mkdir, mkdtemp, readdir, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { scenariosNamed } from '../src/shards.ts';
import { runSuite } from '../src/suite.ts';

test('a suite goes on in a new lab after a failure, keeps its logs, and resumes with what has not passed', async () => {
  const folder = await mkdtemp(join(tmpdir(), 'spirula-suite-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  const scenarios = ['a1', 'a2', 'b1', 'c1'].map((name) => ({ name, shard: name.charAt(0) }));
  const ran = async (failing: string[], resume: boolean): Promise<string> => {
    const steps: string[] = [];
    await runSuite({
      scenarios,
      async startLab({ shard }) {
        steps.push('lab');
        if (failing.includes(shard)) throw new Error('Its lab did not start');
      },
      async run({ name }) {
        steps.push(name);
        return Number(failing.includes(name));
      },
      saveLogs: (logs) => mkdir(logs),
      folder,
      resume,
    });
    return steps.join(' ');
  };

  expect(await ran(['a1', 'b'], false)).toBe('lab a1 lab a2 lab lab c1');
  expect(await readdir(folder)).toEqual(['a1', 'b1', 'results.json']);
  expect(await ran(['b1'], true)).toBe('lab a1 lab b1');
  expect(await readdir(folder)).toEqual(['b1', 'results.json']);
  expect(await ran([], false)).toBe('lab a1 a2 lab b1 lab c1');
});

test('every scenario file belongs to exactly one shard', async () => {
  const folders = ['scenarios', 'browser'].map((folder) => readdir(join(import.meta.dirname, '..', folder)));
  const listed = scenariosNamed([]).map(({ name }) => `${name}.test.ts`);
  expect(listed.toSorted()).toEqual((await Promise.all(folders)).flat().toSorted());
});
