import type { Device } from '@spirula/api';
import type { Inventory } from './inventory.ts';

/**
 * The buses of a machine's own disks. "nvme" means NVMe over PCIe, since NVMe over a fabric has another transport name.
 */
const ownTransports = new Set(['sata', 'ata', 'sas', 'spi', 'nvme', 'virtio', 'mmc']);

/**
 * The kernel names that the drivers of real and virtual hardware use. The name is needed because RAID controllers and
 * hypervisors give their disks no transport.
 */
const hardwareNames = /^((sd|vd|xvd|hd|dasd)[a-z]+|nvme\d+n\d+|(mmcblk|pmem)\d+s?|cciss!.+)$/;

/**
 * Says what kind of device this is, unless it is known to be one of the node's own disks, or a partition or multipath
 * map of such a disk. Any other device may be a workload's volume or someone's backup, and is taken only when the spec
 * lists it.
 */
export function foreignKind(device: Device, inventory: Inventory): string | undefined {
  const { type, name, links } = device;
  if (type === 'lvm') return 'a logical volume';
  if (type === 'crypt') return 'a dm-crypt device';
  const parents = inventory.parentsOf(device);
  if (parents.length > 0 && ['part', 'mpath'].includes(type))
    return parents.map((parent) => foreignKind(parent, inventory)).find(Boolean);

  const transport = device.transport ?? /\/by-path\/\S*-(iscsi|fc|usb)-/.exec(links.join(' '))?.[1];
  if (transport === 'usb') return 'a USB disk';
  if (transport !== undefined && !ownTransports.has(transport)) return `a network disk (${transport})`;
  const isHardware = transport !== undefined || hardwareNames.test(name);
  return type === 'disk' && parents.length === 0 && isHardware ? undefined : 'a software device';
}
