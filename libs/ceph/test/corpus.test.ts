import { globSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { OsdMap, parseReply, Status } from '../src/replies.ts';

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
