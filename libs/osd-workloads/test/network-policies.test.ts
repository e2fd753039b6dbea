import { metadata } from '@spirula/api/fixtures';
import { NetworkPolicy } from '@spirula/kube';
import { describe, expect, test } from 'vitest';
import { companionsOf } from '../src/network-policies.ts';

describe('network policies', () => {
  const policy = (name: string, spec: object): NetworkPolicy =>
    NetworkPolicy.schema.parse({ metadata: metadata(name), spec: { policyTypes: ['Egress'], ...spec } });
  const app = (name: string): object => ({ podSelector: { matchLabels: { app: name } } });
  const mds = policy('mds', {
    ...app('rook-ceph-mds'),
    egress: [{ to: [app('rook-ceph-osd')], ports: [{ port: 6800 }] }],
  });
  const osd = policy('osd', { ...app('rook-ceph-osd'), egress: [{}] });
  const both = {
    podSelector: { matchExpressions: [{ key: 'app', operator: 'In', values: ['rook-ceph-osd', 'spirula-osd'] }] },
  };

  test("what may reach Rook's OSDs may reach Spirula's, on the same ports", () => {
    expect(companionsOf([mds, policy('mon', { ...app('rook-ceph-mon'), egress: [{}] })])).toMatchObject([
      {
        metadata: { name: 'spirula-egress.mds' },
        spec: { ...app('rook-ceph-mds'), egress: [{ to: [both], ports: [{ port: 6800 }] }] },
      },
    ]);
  });

  test("Spirula's OSDs are selected only where every pod is cut off already", () => {
    expect(companionsOf([osd])).toEqual([]);
    expect(companionsOf([osd, policy('deny', { podSelector: {} })])).toMatchObject([
      { spec: { ...both, egress: [{}] } },
    ]);
  });
});
