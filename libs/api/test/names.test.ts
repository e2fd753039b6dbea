import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { deploymentName, fitName, jobName, labelValue, maxClusterName, osdNodeName } from '../src/index.ts';

const subdomain = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;
const longestCluster = 'c'.repeat(maxClusterName);

test('names made from the longest node names are valid and unique, wherever their dots fall', () => {
  const nodes = Array.from({ length: 251 }, (_, dot) => `${'a'.repeat(dot + 1)}.${'a'.repeat(251 - dot)}`);
  const makers: [number, (node: string) => string][] = [
    [253, (node) => osdNodeName(longestCluster, node)],
    [63, labelValue],
    [63, (node) => jobName('prepare', node, '01234567-0000')],
  ];
  for (const [max, make] of makers) {
    const names = nodes.map(make);
    expect(names.filter((name) => name.length > max || !subdomain.test(name))).toEqual([]);
    expect(new Set(names).size).toBe(nodes.length);
  }
  expect(deploymentName(longestCluster, 99_999).length).toBeLessThanOrEqual(63);
});

test('any text gives a valid name, and different texts give different names', async () => {
  const text = fc.string({ unit: fc.constantFrom('a', 'B', '.', '-', '_', 'é', ' '), maxLength: 90 });
  const property = fc.property(text, text, (a, b) => {
    expect(fitName(a, 63)).toMatch(subdomain);
    expect(fitName(a, 63).length).toBeLessThanOrEqual(63);
    expect(fitName(a, 63) === fitName(b, 63)).toBe(a === b);
  });
  await fc.assert(property, { seed: 1, numRuns: 1000 });
});

test('stored objects keep their names', () => {
  expect(osdNodeName('main', 'n1.example.org')).toBe('main.n1.example.org');
  expect(fitName('Set_1', 63)).toMatchInlineSnapshot(`"set-1-a11fc9c8c5533ce3"`);
});
