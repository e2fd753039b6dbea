import { expect, test } from 'vitest';
import { cutOffBy, type Traffic } from '../src/doctor/network-policies.ts';

const traffic: Traffic = { pods: 'OSDs', labels: { app: 'spirula-osd' }, direction: 'Egress', peer: '', ports: [6800] };
const policy = (name: string, spec: object): object => ({
  metadata: { name },
  spec: { podSelector: {}, policyTypes: ['Egress'], ...spec },
});
const allowing = (port: object, app = 'spirula-osd'): object =>
  policy('allow', { podSelector: { matchLabels: { app } }, egress: [{ ports: [port] }] });
const denyAll = policy('deny', {});

test.each<[string, object[], string[]]>([
  ['no policy', [], []],
  ['a default deny', [denyAll], ['deny']],
  ['a deny of the other direction', [policy('deny', { policyTypes: ['Ingress'] })], []],
  ['a rule for every port', [policy('open', { egress: [{}] })], []],
  ['a range with the port', [denyAll, allowing({ port: 6789, endPort: 7300 })], []],
  ['another port', [denyAll, allowing({ port: 3300 })], ['deny', 'allow']],
  ['the port, but for UDP', [allowing({ port: 6800, protocol: 'UDP' })], ['allow']],
  ['the port, but for other pods', [denyAll, allowing({ port: 6800 }, 'web')], ['deny']],
])('with %s', (_, policies, names) => {
  expect(cutOffBy(policies, traffic)).toEqual(names);
});
