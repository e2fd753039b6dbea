import { describe, expect, test } from 'vitest';
import { judgeUpgrade, releaseToRequire, type UpgradeFacts } from '../src/upgrade.ts';
import type { Version } from '../src/version.ts';
import { cephOsd, osdMap } from './fixtures.ts';

describe('a change of Ceph version', () => {
  const [reef, squid, tentacle]: [Version, Version, Version] = [
    [18, 2, 7],
    [19, 2, 3],
    [20, 2, 4],
  ];
  const base: UpgradeFacts = {
    image: 'ceph',
    target: tentacle,
    osds: [reef],
    mon: [tentacle],
    mgr: [tentacle],
    requiredRelease: 'reef',
    allowUnsupported: false,
    cipherUnpinned: false,
  };

  test.each<[Partial<UpgradeFacts>, string | undefined]>([
    [{}, undefined],
    [{ mon: [reef, tentacle] }, 'WaitingForMonitors'],
    [{ mgr: [] }, 'WaitingForMonitors'],
    [{ mon: [reef], cipherUnpinned: true }, 'CipherHazard'],
    [{ mon: [reef], cipherUnpinned: true, target: squid }, 'WaitingForMonitors'],
    [{ cipherUnpinned: true }, undefined],
    [{ target: squid, osds: [reef, tentacle], allowUnsupported: true }, 'DowngradeRefused'],
    [{ target: reef, requiredRelease: 'squid' }, 'DowngradeRefused'],
    [{ target: [18, 2, 4] }, 'DowngradeRefused'],
    [{ target: [18, 2, 4], allowUnsupported: true }, undefined],
    [{ target: reef, mgr: [] }, undefined],
    [{ requiredRelease: 'quincy' }, 'UnsupportedJump'],
    [{ target: [21, 2, 0], allowUnsupported: true }, 'UnsupportedJump'],
    [{ target: [21, 2, 0], osds: [tentacle], requiredRelease: 'tentacle' }, 'UnsupportedRelease'],
  ])('%j gives %s', (change, reason) => {
    expect(judgeUpgrade({ ...base, ...change })?.reason).toBe(reason);
  });

  test('a release is required when every OSD is up on it, and only then', () => {
    const release = (second: Version, up = true, requiredRelease = 'reef'): string | undefined =>
      releaseToRequire(
        osdMap({
          requiredRelease,
          osds: [cephOsd(), cephOsd({ id: 4, up }), cephOsd({ id: 5, up: false, destroyed: true })],
        }),
        [tentacle, second].map((version, index) => ({
          id: 3 + index,
          version,
          hostname: '',
          pod: '',
          namespace: '',
          container: '',
        })),
      );
    expect([release(tentacle), release(reef), release(tentacle, false), release(tentacle, true, 'tentacle')]).toEqual([
      'tentacle',
      undefined,
      undefined,
      undefined,
    ]);
  });
});
