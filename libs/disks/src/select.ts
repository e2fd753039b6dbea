import { basename } from 'node:path';
import { type Device, type Finding, formatBytes } from '@spirula/api';
import type { OsdConfig, Selection, DeviceSelector } from '@spirula/storage-spec';
import type { Inventory } from './inventory.ts';
import { foreignKind } from './origin.ts';

/**
 * Whether the spec selects a device, with the device's config if so and the reason if not. `overwrite` means that the
 * spec names this very disk. `unchecked` means that a udev link which cannot be seen offline may select it after all.
 */
export type Choice = { config: OsdConfig; by: string; overwrite?: boolean } | { not: string; unchecked?: boolean };

/** Whether a name in a spec can only ever mean one disk. A kernel name or a by-path link can pass to another disk. */
export function namesOneDisk(name: string, { type, name: kernelName }: Device): boolean {
  if (type === 'lvm' || type === 'crypt') return basename(name) !== kernelName;
  return /(^|\/)disk\/by-(id|partuuid)\//.test(name);
}

export interface Choices {
  of: (device: Device) => Choice;
  warnings: Finding[];
  /** Every device that a name in excludeDevices fits, with all that lies on it. */
  excluded: Set<Device>;
}

export function choose(selection: Selection, inventory: Inventory, node: string): Choices {
  const first = selection.devices ? byList(selection, inventory, node) : byPattern(selection, inventory);
  const { deviceSelector } = selection;
  const excluded = excludedBy(selection, inventory);
  const of = (device: Device): Choice => {
    const choice = first.of(device);
    const mismatch = 'config' in choice && deviceSelector && selectorMismatch(deviceSelector.value, device);
    return mismatch ? { not: `${mismatch}, so it does not match deviceSelector` } : choice;
  };

  const nothingFrom = (choice: Choices['of']): boolean => inventory.devices.every((device) => 'not' in choice(device));
  const filter = selection.devices ? undefined : (selection.deviceFilter ?? selection.devicePathFilter);
  const idle = nothingFrom(first.of) ? filter : nothingFrom(of) ? deviceSelector : undefined;
  const unseen = inventory.linksGuessed && idle === selection.devicePathFilter;
  const message = unseen
    ? `It cannot be checked offline: it matches none of the links that can be worked out for ${node}.`
    : `It matches no disk on ${node}. ${disksOn(inventory)}`;
  return {
    of: (device) => (excluded.has(device) ? { not: 'it is listed in excludeDevices' } : of(device)),
    excluded,
    warnings: [...first.warnings, ...(idle ? [{ path: idle.path, message }] : [])],
  };
}

function excludedBy({ excludeDevices }: Selection, inventory: Inventory): Set<Device> {
  const named = excludeDevices.flatMap((value) => [
    ...inventory.allNamed(value),
    ...inventory.devices.filter(({ id, serial }) => value === id || value === serial),
  ]);
  return new Set(named.flatMap((device) => [device, ...inventory.descendantsOf(device)]));
}

function disksOn({ devices }: Inventory): string {
  const names = devices.filter(({ type }) => type === 'disk' || type === 'mpath').map(({ path }) => path);
  if (names.length === 0) return 'The node has no disks.';
  return `Compare it with the node's disks: ${names.slice(0, 12).join(', ')}${names.length > 12 ? ' and more' : ''}.`;
}

const isUnseenLink = (name: string, inventory: Inventory): boolean =>
  inventory.linksGuessed && /^(?!mapper\/).+\//.test(name.replace(/^\/dev\//, '')) && !inventory.allNamed(name)[0];

/** Explains why a name in a spec selects nothing: the name matches several disks, or none. */
export function whyNotNamed(name: string, node: string, inventory: Inventory): string {
  const fitting = inventory.allNamed(name);
  if (fitting.length > 1) {
    const listed = fitting.map(({ path, links }) => {
      const own = links.find((link) => inventory.named(link));
      return own === undefined ? path : `${own} (${path})`;
    });
    return `${name} fits ${fitting.length} disks on ${node}, so it selects none. Name one of them: ${listed.join(', ')}.`;
  }
  return isUnseenLink(name, inventory)
    ? `${name} cannot be checked offline, because lsblk does not show that link. It may be any disk of ${node}.`
    : `${name} does not exist on ${node}. ${disksOn(inventory)}`;
}

/** Gives the reason of `whyNotNamed` in a few words, which follow the name in a message. */
export function missOf(name: string, inventory: Inventory): Extract<Choice, { not: string }> {
  if (isUnseenLink(name, inventory)) return { not: 'cannot be checked offline', unchecked: true };
  return { not: inventory.allNamed(name).length > 1 ? 'fits several disks' : 'does not exist' };
}

function byList({ devices, config }: Selection, inventory: Inventory, node: string): Omit<Choices, 'excluded'> {
  const chosen = new Map<Device, Choice>();
  const warnings: Finding[] = [];
  const listed = devices?.value ?? [];
  for (const { name, path, config: own } of listed) {
    const device = inventory.named(name);
    if (!device) warnings.push({ path, message: whyNotNamed(name, node, inventory) });
    else if (chosen.has(device))
      warnings.push({ path, message: `${device.path} on ${node} is listed twice. Remove this entry.` });
    else
      chosen.set(device, {
        config: { ...config, ...own },
        by: 'listed in devices',
        overwrite: namesOneDisk(name, device),
      });
  }
  for (const { name } of listed)
    for (const device of inventory.allNamed(name).filter((one) => !chosen.has(one)))
      chosen.set(device, { not: `${name} in devices fits other disks too` });
  const otherwise: Choice = listed.some(({ name }) => isUnseenLink(name, inventory))
    ? { not: 'whether devices lists it cannot be checked offline', unchecked: true }
    : { not: 'it is not listed in devices' };
  return { of: (device) => chosen.get(device) ?? otherwise, warnings };
}

function byPattern(selection: Selection, inventory: Inventory): Omit<Choices, 'excluded'> {
  const { deviceFilter, devicePathFilter, useAllDevices, deviceSelector, config } = selection;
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
    if (names.some((name) => filter.value.test(name))) return { config, by: `matches ${key}` };
    return inventory.linksGuessed && !deviceFilter
      ? { not: `it does not match ${key} by its usual links, and others cannot be checked offline`, unchecked: true }
      : { not: `it does not match ${key}` };
  };
  const of = (device: Device): Choice => {
    const choice = matching(device);
    const kind = 'not' in choice && !choice.unchecked ? undefined : foreignKind(device, inventory);
    return kind === undefined ? choice : { not: `${kind} is used only when it is listed in devices` };
  };
  return { of, warnings: [] };
}

/** Returns the reason why a device does not match the selector. A property that is unknown never matches. */
function selectorMismatch({ size, rotational, model, vendor }: DeviceSelector, device: Device): string | undefined {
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
