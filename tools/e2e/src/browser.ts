import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { labNamespace, repository } from '@spirula/lab';
import { run } from '@spirula/runtime/exec';
import axe from 'axe-core';
import { type Browser, chromium, type Page } from 'playwright-core';

export const command = [process.execPath, join(repository, 'apps/cli/src/main.ts'), '-n', labNamespace] as const;

export async function openBrowser(): Promise<Browser> {
  const found = await run(['which', 'chromium']).catch(() => {
    throw new Error('This needs Chromium on the PATH. On Debian, run "apt-get install chromium".');
  });
  return chromium.launch({ executablePath: found.trim() });
}

/** Runs "spirula ui" until it is disposed of. */
export async function serveUi(): Promise<{ url: string; signal(name: NodeJS.Signals): void } & Disposable> {
  const [node, ...args] = command;
  const child = spawn(node, [...args, 'ui'], { stdio: ['ignore', 'pipe', 'inherit'] });
  const [said] = (await Promise.race([once(child.stdout, 'data'), once(child, 'exit')])) as [unknown];
  const url = /http:\S+/.exec(String(said))?.[0];
  if (url === undefined) throw new Error('"spirula ui" did not start');
  return { url, signal: (name) => void child.kill(name), [Symbol.dispose]: () => void child.kill('SIGKILL') };
}

/** What axe finds against the page, in light and in dark. */
export async function barriersIn(page: Page): Promise<string[]> {
  const found = [];
  await page.evaluate(axe.source);
  for (const colorScheme of ['dark', 'light'] as const) {
    await page.emulateMedia({ colorScheme });
    const { violations, passes } = await page.evaluate<axe.AxeResults>('axe.run()');
    if (!passes.some(({ id }) => id === 'color-contrast')) found.push('contrast was not checked');
    found.push(...violations.map(({ id, nodes }) => `${colorScheme}: ${id} in ${nodes[0]?.html}`));
  }
  return found;
}
