import { record } from '@spirula/api/fixtures';
import { expect, test } from 'vitest';
import { osdDeployment } from '../src/manifests/osd.ts';
import { includeOwnPods } from '../src/manifests/selectors.ts';
import { scopeFor } from './fixtures.ts';

test("an OSD's Deployment has no owner and none of Rook's labels", () => {
  const { metadata } = osdDeployment(scopeFor({ labels: { all: { 'ceph-osd-id': '3', team: 'a' } } }), record(), {
    replicas: 1,
    override: 'o',
  });
  expect(metadata).not.toHaveProperty('ownerReferences');
  expect(metadata.labels).toEqual({
    team: 'a',
    app: 'spirula-osd',
    'app.kubernetes.io/managed-by': 'spirula',
    'spirula.dev/cluster': 'main',
    'spirula.dev/node': 'n1',
    'spirula.dev/osd': '3',
  });
});

test("a disk's serial is not expanded as a variable", () => {
  const osd = record({ disk: { id: 'x', path: '/dev/sdb', serial: '$(NODE_NAME)' } });
  expect(JSON.stringify(osdDeployment(scopeFor(), osd, { replicas: 1, override: 'o' }).spec)).toContain(
    '$$(NODE_NAME)',
  );
});

test("a pasted selector for Rook's OSD pods also matches Spirula's", () => {
  const expected = [
    {
      labelSelector: {
        matchLabels: {},
        matchExpressions: [{ key: 'app', operator: 'In', values: ['rook-ceph-osd', 'spirula-osd'] }],
      },
    },
  ];
  expect(includeOwnPods([{ labelSelector: { matchLabels: { app: 'rook-ceph-osd' } } }])).toEqual(expected);
  expect(
    includeOwnPods([
      { labelSelector: { matchExpressions: [{ key: 'app', operator: 'In', values: ['rook-ceph-osd'] }] } },
    ]),
  ).toEqual(expected);
});
