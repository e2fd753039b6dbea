import { annotations, type Phase, rookAnnotations } from '@spirula/api';
import { metadata, operation, record } from '@spirula/api/fixtures';
import { Deployment } from '@spirula/kube';
import { expect, test } from 'vitest';
import { decideRequest } from '../src/rook-requests.ts';

const asked = 'yes-really-replace-osd-3';

test.each<[string | undefined, Phase | undefined, string | undefined]>([
  [undefined, undefined, undefined],
  [asked, undefined, 'create'],
  [asked, 'Draining', undefined],
  [asked, 'Refused', undefined],
  ['yes-really-replace-osd-30', undefined, 'complain'],
  ['true', 'Draining', 'withdraw'],
  [undefined, 'Closing', 'withdraw'],
  [undefined, 'Refused', 'withdraw'],
  [undefined, 'ReadyForSwap', undefined],
])('the annotation %s, with an operation that is %s: %s', (value, phase, kind) => {
  const notes = { [annotations.osd]: JSON.stringify(record()), ...(value && { [rookAnnotations.replace]: value }) };
  const deployment = Deployment.schema.parse({
    metadata: metadata('osd', { annotations: notes }),
    spec: { replicas: 1, template: { metadata: {}, spec: { containers: [{}] } } },
    status: {},
  });
  const operations = phase ? [operation({ phase }, {}, { name: 'annotated-osd-3-old' })] : [];
  expect(decideRequest(deployment, operations)?.kind).toBe(kind);
});
