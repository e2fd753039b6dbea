import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    projects: [
      { test: { name: 'unit', include: ['{apps,libs,infra,tools}/*/{src,test}/**/*.test.ts'], testTimeout: 60_000 } },
      // These need helm, promtool and actionlint, which the first run fetches.
      { test: { name: 'chart', include: ['tools/e2e/chart/*.test.ts'], testTimeout: 300_000, hookTimeout: 600_000 } },
      // These run on the host, which has the browser, against a lab: start them with "npm run e2e".
      {
        test: { name: 'browser', include: ['tools/e2e/browser/*.test.ts'], testTimeout: 900_000, hookTimeout: 900_000 },
      },
      {
        // These run inside the lab, which they share: start them with "npm run e2e".
        test: {
          name: 'lab',
          include: ['tools/e2e/scenarios/*.test.ts'],
          fileParallelism: false,
          disableConsoleIntercept: true,
          // Most polls start a command, which takes seconds and would otherwise take a core from the lab.
          expect: { poll: { interval: 2000, timeout: 30_000 } },
          testTimeout: 900_000,
          hookTimeout: 900_000,
        },
      },
    ],
  },
});
