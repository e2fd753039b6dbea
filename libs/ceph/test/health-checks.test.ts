import { expect, test } from 'vitest';
import { HealthChecks } from '../src/health-checks.ts';

test('a check gives the OSDs that its details name, and a muted one is left out', () => {
  const check = (...lines: string[]): object => ({
    severity: 'HEALTH_WARN',
    summary: { message: 'Trouble' },
    detail: lines.map((message) => ({ message })),
  });
  const checks = {
    OSD_DOWN: check('osd.12 (root=default,host=n1) is down'),
    PG_AVAILABILITY: check('pg 1.0 is stuck inactive for 2m, last acting [1]'),
    PG_DAMAGED: check(
      'pg 2.1f is active+inconsistent, acting [4,2147483647,0]',
      'pg 2.3 is active+inconsistent, acting [NONE,7]',
    ),
    OSD_FLAGS: { ...check('osd.1 has flags noout'), muted: true },
  };
  expect(HealthChecks.parse({ checks })).toMatchObject([
    { code: 'OSD_DOWN', osds: [12] },
    { code: 'PG_AVAILABILITY', osds: [] },
    { code: 'PG_DAMAGED', osds: [0, 4, 7] },
  ]);
});
