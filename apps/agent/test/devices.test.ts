import { expect, test, vi } from 'vitest';
import { scanDevices } from '../src/devices.ts';

const udev = vi.hoisted(() => ({ done: false }));

vi.mock('node:fs/promises', () => ({ readdir: async () => (udev.done ? ['b8:0'] : []) }));
vi.mock('node:fs', () => ({ readFileSync: () => '', statSync: () => ({ mtime: new Date(0) }) }));
vi.mock('../src/enclosures.ts', () => ({ slotOf: () => undefined }));
vi.mock('@spirula/runtime/exec', () => ({
  async run() {
    const disk = { name: 'sda', kname: 'sda', path: '/dev/sda', 'maj:min': '8:0', type: 'disk', serial: 'A1' };
    const output = JSON.stringify({ blockdevices: [{ ...disk, wwn: udev.done ? '0x5' : null }] });
    udev.done = true;
    return output;
  },
}));

test('a disk that udev finishes with while lsblk runs is still known by its WWN', async () => {
  expect(await scanDevices()).toMatchObject([{ id: 'wwn:0x5/A1' }]);
});
