import type { Device } from '@spirula/api';
import { Inventory } from '@spirula/disks';
import { test } from 'vitest';
import { expectSoon } from './soon.ts';

interface Rig {
  /** As the agent reports it. */
  inventory(): Promise<Device[]>;
  plug(serial: string): Promise<unknown>;
  /** Makes a raw OSD on it. */
  label(serial: string): Promise<unknown>;
  fail(serial: string): Promise<unknown>;
  pull(serial: string): Promise<unknown>;
}

export function diskContract(rig: Rig): void {
  const obstacleOf = async (serial: string): Promise<string> => {
    const inventory = new Inventory(await rig.inventory());
    const device = inventory.devices.find((one) => one.serial === serial);
    return device ? (inventory.obstacle(device) ?? 'none') : 'it is gone';
  };

  test('a disk is seen blank, then with an OSD, then offline, and then not at all', async () => {
    const steps = {
      plug: 'none',
      label: 'it holds a Ceph OSD that this OsdCluster does not run',
      fail: 'it is offline',
      pull: 'it is gone',
    } as const;
    for (const [verb, obstacle] of Object.entries(steps)) {
      await rig[verb as keyof typeof steps]('C0FFEE');
      await expectSoon(() => obstacleOf('C0FFEE')).toBe(obstacle);
    }
  }, 600_000);
}
