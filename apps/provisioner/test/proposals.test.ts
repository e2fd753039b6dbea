import type { OsdCluster, OsdOperation } from '@spirula/api';
import { operation, osdNode, record } from '@spirula/api/fixtures';
import type { Host } from '@spirula/disks';
import { scopeFor } from '@spirula/osd-workloads/fixtures';
import { expect, test } from 'vitest';
import { decideProposals, type Proposals } from '../src/cluster/proposals.ts';

const host = (name: string, more: Partial<Host> = {}): Host => ({
  name,
  labels: {},
  ready: true,
  cordoned: false,
  taints: [],
  ...more,
});
const listing = (...names: string[]): Partial<OsdCluster['spec']> => ({
  storage: { nodes: names.map((name) => ({ name })) },
});
const nodes = [osdNode({ osds: [{ ...record({ hostname: 'one' }), state: 'Up', in: true }] })];
const both = [host('n1'), host('n2')];
const decide = (spec: Partial<OsdCluster['spec']>, hosts = both, operations: OsdOperation[] = []): Proposals =>
  decideProposals(scopeFor(spec), hosts, nodes, operations);

test.each<[string, Partial<OsdCluster['spec']>, Host[], string[]]>([
  ['dropped from the spec', listing('n2'), both, ['n1']],
  ['cordoned', listing('n1', 'n2'), [host('n1', { cordoned: true }), host('n2')], []],
  ['not ready', listing('n1', 'n2'), [host('n1', { ready: false }), host('n2')], []],
  ['missing', listing('n1', 'n2'), [host('n2')], []],
  ['missing, and listed by its hostname', listing('one', 'n2'), [host('n2')], []],
  ['missing under useAllNodes', {}, [host('n2')], []],
  ['dropped with every other', listing(), both, []],
  ['dropped for a name that is no Node', listing('n11'), both, []],
  ['dropped from a spec with an error', { storage: { nodes: [{ name: 'n2' }], deviceFilter: '[' } }, both, []],
  ['dropped under autoRemove: Off', { ...listing('n2'), policy: { autoRemove: false } }, both, []],
])('a node that is %s', (_, spec, hosts, proposed) => {
  expect(decide(spec, hosts).make.map(({ node }) => node)).toEqual(proposed);
});

test.each<[string, string[], OsdOperation['status'], number]>([
  ['stays while the node is dropped', ['n2'], { phase: 'Pending' }, 0],
  ['is not made again after a cancel', ['n2'], { phase: 'Cancelled' }, 0],
  ['goes when the node is back', ['n1', 'n2'], { phase: 'Pending' }, 1],
  ['even while it drains', ['n1', 'n2'], { phase: 'Draining', osds: [] }, 1],
  ['but not after the destroy', ['n1', 'n2'], { phase: 'Wiping', osds: [] }, 0],
])('a proposal %s', (_, names, status, withdrawn) => {
  const name = decide(listing('n2')).make[0]?.name;
  const proposal = operation(status, { action: 'Remove', target: { node: 'n1' }, proposed: true }, { name });
  const { make, withdraw } = decide(listing(...names), both, [proposal]);
  expect([make.length, withdraw.length]).toEqual([0, withdrawn]);
});
