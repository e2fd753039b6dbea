import { globSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { expect, test } from 'vitest';
import { z } from 'zod';
import {
  Boots,
  CrushRules,
  DeviceList,
  Health,
  OldestMonitor,
  OsdMap,
  parseReply,
  Status,
  tooOld,
} from '../src/replies.ts';

const corpus = process.env.SPIRULA_CORPUS;
const read = (name: string): string[] =>
  globSync(`${corpus}/ceph/{reef,squid,tentacle,umbrella}*/${name}`).map((file) => readFileSync(file, 'utf8'));

test.skipIf(!corpus)('reads the OSD maps and status of real clusters, Reef and later (needs SPIRULA_CORPUS)', () => {
  const maps = read('osd-dump.json').map((text) => parseReply(OsdMap, text));
  expect(maps.length).toBeGreaterThanOrEqual(4);
  expect(maps.flatMap(({ osds }) => osds).some(({ up }) => !up)).toBe(true);
  expect(maps.flatMap(({ pools }) => pools).some(({ dataShards = 0 }) => dataShards > 2)).toBe(true);
  expect(read('status*.json').map((text) => parseReply(Status, text).health)).toContain('HEALTH_OK');
});

test.skipIf(!corpus)('has a parser for every reply of Reef and later (needs SPIRULA_CORPUS)', () => {
  const parsers: Record<string, z.ZodType<unknown>> = {
    'device-ls': DeviceList.refine((devices) => devices.some(({ osds }) => osds.length > 1)),
    'health-detail': Health,
    'osd-crush-dump': z.object({ rules: CrushRules.nonempty() }),
    'osd-dump': OsdMap.refine(
      ({ requiredRelease, osds }) => requiredRelease && osds.some(({ downSince }) => downSince),
    ),
    'osd-metadata': Boots.refine((boots) => boots.some(({ version }) => version && version[0] >= 18)),
    status: OldestMonitor.refine((release) => !tooOld(release)),
  };
  const files = globSync(`${corpus}/ceph/{reef,squid,tentacle,umbrella}*/*`);
  expect(files.length).toBeGreaterThanOrEqual(23);
  for (const file of files) {
    const [, parser = z.never()] = Object.entries(parsers).find(([name]) => basename(file).startsWith(name)) ?? [];
    expect(() => parseReply(parser, readFileSync(file, 'utf8'))).not.toThrow();
  }
});

test.skipIf(!corpus)('tells from the status of an older release that it is too old (needs SPIRULA_CORPUS)', () => {
  const files = globSync(`${corpus}/ceph/{pre-luminous,luminous,octopus}*/status*.json`);
  expect(files.length).toBeGreaterThanOrEqual(6);
  for (const file of files)
    expect(tooOld(parseReply(OldestMonitor, readFileSync(file, 'utf8')))).toMatch(
      /run Ceph (octopus|mimic or older), and Spirula needs reef \(18\)/,
    );
  expect(['pacific', 'quincy', 'reef', 'vampire'].map((release) => tooOld(release) !== undefined)).toEqual([
    true,
    true,
    false,
    false,
  ]);
});
