import { ask, cephDaemons, cephImage, reefImage, until } from '@spirula/lab';
import { expect, test } from 'vitest';
import { bothPools, osdOn, swapDisk } from '../src/baseline.ts';
import { sound, underLoad } from '../src/leftovers.ts';
import { outagesDuring, seamless } from '../src/outages.ts';
import {
  ceph,
  cephCli,
  changeMain,
  clusterNamed,
  metadataOf,
  patchSpec,
  requestReplace,
  spirula,
  untilClean,
  untilPhase,
  untilReady,
  untilUpdate,
} from '../src/world.ts';

const setRookImage = (image: string): Promise<string> =>
  patchSpec('cephcluster', 'rook-ceph', { cephVersion: { image } });
const required = async (): Promise<string | undefined> => (await ceph.osdMap()).requiredRelease;

test('a cluster made on Ceph 18 follows its monitor and manager to Ceph 20, and has a disk replaced while it waits', async () => {
  await setRookImage(reefImage);
  const client = await bothPools({ encrypted: true });
  expect(await ceph.osdVersions()).toEqual([expect.stringMatching(/^18\./)]);
  expect(await required()).toBe('reef');
  expect((await spirula('doctor')).stdout).toContain('set spec.security.cephx.daemon.keyType: aes');

  const upgrade = async (): Promise<void> => {
    await setRookImage(cephImage);
    expect((await untilUpdate('CipherHazard')).next).toContain('keyType');
    await patchSpec('cephcluster', 'rook-ceph', { security: { cephx: { daemon: { keyType: 'aes' } } } });
    expect((await untilUpdate('WaitingForMonitors')).message).toContain('monitors do not run');

    const osd = await osdOn('n1');
    const name = await requestReplace(osd.id);
    await untilPhase(name, 'ReadyForSwap');
    await swapDisk(osd);
    await untilPhase(name, 'Completed');
    expect((await metadataOf(osd.id)).ceph_release).toBe('reef');
    await untilClean();

    await changeMain({ policy: { pauseUpdates: true } });
    await ask({ do: 'start', name: 'ceph-mon', argv: cephDaemons['ceph-mon'], env: {} });
    await until('the update to wait for the manager', async () =>
      (await untilUpdate('WaitingForMonitors')).message.includes('managers'),
    );
    await ask({ do: 'start', name: 'ceph-mgr', argv: cephDaemons['ceph-mgr'], env: {} });
    await untilUpdate('UpdatePaused');
    await untilClean();

    const waves = async (): Promise<void> => {
      await changeMain({ policy: { pauseUpdates: null, wavePauseSeconds: 5 } });
      await untilUpdate('BetweenWaves');
      expect(await required()).toBe('reef');
      expect((await untilUpdate('UpToDate')).waves).toBe(3);
    };
    expect(await outagesDuring(waves)).toEqual(seamless);
  };
  expect(await underLoad(client, upgrade)).toEqual(sound);
  await untilReady('main', 6);
  expect(await ceph.osdVersions()).toEqual([(await cephCli('--version')).split(' ')[2]]);
  expect(await required()).toBe('tentacle');

  await setRookImage(reefImage);
  await untilUpdate('DowngradeRefused');
  expect((await clusterNamed('main')).status.image).toBe(cephImage);
}, 1_500_000);
