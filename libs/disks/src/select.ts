import { basename } from 'node:path';
import { type Device, type Finding, formatBytes } from '@spirula/api';
import type { Inventory } from './inventory.ts';
import type { OsdConfig, Selection, Traits } from './spec/selection.ts';

/** Whether the spec asks for a device: with which config, or why not. */
export type Choice = { config: OsdConfig; by: string } | { not: string };

export interface Choices {
  of: (device: Device) => Choice;
  warnings: Finding[];
}

export function choose(selection: Selection, inventory: Inventory, node: string): Choices {
  const first = selection.devices ? byList(selection, inventory, node) : byPattern(selection);
  const { deviceSelector } = selection;
  const of = (device: Device): Choice => {
    const choice = first.of(device);
    const mismatch = 'config' in choice && deviceSelector && traitMismatch(deviceSelector.value, device);
    return mismatch ? { not: `${mismatch}, so it does not match deviceSelector` } : choice;
  };

  const nothingFrom = (choice: Choices['of']): boolean => inventory.devices.every((device) => 'not' in choice(device));
  const filter = selection.devices ? undefined : (selection.deviceFilter ?? selection.devicePathFilter);
  const idle = nothingFrom(first.of) ? filter : nothingFrom(of) ? deviceSelector : undefined;
  const message = `It matches no disk on ${node}. ${disksOn(inventory)}`;
  return { of, warnings: [...first.warnings, ...(idle ? [{ path: idle.path, message }] : [])] };
}

function disksOn({ devices }: Inventory): string {
  const names = devices.filter(({ type }) => type === 'disk' || type === 'mpath').map(({ path }) => path);
  if (names.length === 0) return 'The node has no disks.';
  return `Compare it with the node's disks: ${names.slice(0, 12).join(', ')}${names.length > 12 ? ' and more' : ''}.`;
}

export function noSuchDisk(name: string, node: string, inventory: Inventory): string {
  return `${name} does not exist on ${node}. ${disksOn(inventory)}`;
}

function byList({ devices, config }: Selection, inventory: Inventory, node: string): Choices {
  const chosen = new Map<Device, Choice>();
  const warnings: Finding[] = [];
  for (const { name, path, config: own } of devices?.value ?? []) {
    const device = inventory.named(name);
    if (!device) warnings.push({ path, message: noSuchDisk(name, node, inventory) });
    else if (chosen.has(device))
      warnings.push({ path, message: `${device.path} on ${node} is listed twice. Remove this entry.` });
    else chosen.set(device, { config: { ...config, ...own }, by: 'listed in devices' });
  }
  return { of: (device) => chosen.get(device) ?? { not: 'it is not listed in devices' }, warnings };
}

function byPattern({ deviceFilter, devicePathFilter, useAllDevices, deviceSelector, config }: Selection): Choices {
  const matching = (device: Device): Choice => {
    const filter = deviceFilter ?? devicePathFilter;
    if (!filter) {
      if (deviceSelector) return { config, by: 'matches deviceSelector' };
      return useAllDevices?.value
        ? { config, by: 'useAllDevices is set' }
        : { not: 'the spec selects no disks on this node' };
    }
    const [key, names] = deviceFilter
      ? ['deviceFilter', [device.name, ...(device.type === 'mpath' ? [basename(device.path)] : [])]]
      : ['devicePathFilter', [device.path, `/dev/${device.name}`, ...device.links]];
    return names.some((name) => filter.value.test(name))
      ? { config, by: `matches ${key}` }
      : { not: `it does not match ${key}` };
  };
  const of = (device: Device): Choice => {
    const choice = matching(device);
    if ('not' in choice) return choice;
    if (device.type === 'lvm') return { not: 'a logical volume is used only when it is listed in devices' };
    return device.removable ? { not: 'a removable disk is used only when it is listed in devices' } : choice;
  };
  return { of, warnings: [] };
}

/** What is not known about a device never matches. */
function traitMismatch({ size, rotational, model, vendor }: Traits, device: Device): string | undefined {
  const { sizeBytes } = device;
  if (size && !(sizeBytes !== undefined && sizeBytes >= size.min && sizeBytes <= size.max)) {
    return `its size is ${sizeBytes === undefined ? 'unknown' : formatBytes(sizeBytes)}`;
  }
  if (rotational !== undefined && rotational !== device.rotational) {
    return `it is ${device.rotational === undefined ? 'of an unknown kind' : device.rotational ? 'rotational' : 'not rotational'}`;
  }
  // udev writes a model's spaces as underscores.
  const plain = (text: string): string => text.toLowerCase().replaceAll('_', ' ');
  const lacks = (actual = '', wanted?: string): boolean =>
    wanted !== undefined && !plain(actual).includes(plain(wanted));
  if (lacks(device.model, model)) return `its model is ${device.model ?? 'unknown'}`;
  return lacks(device.vendor, vendor) ? `its vendor is ${device.vendor ?? 'unknown'}` : undefined;
}
