import { crdOf, definitions } from '@spirula/api';
import { asyncApi, busUsers } from '@spirula/bus';
import { ChartValues } from '@spirula/stack';
import { stringify } from 'yaml';
import { z } from 'zod';
import { access, chartAccess } from './access.ts';
import { dashboard } from './dashboard.ts';
import { referencePage } from './reference.ts';
import { authorsWebhook } from './webhook.ts';

export { accountOf, serviceGrants, serviceNamespace } from './access.ts';
export { authorsWebhook };

function yamlOf(objects: object[]): string {
  const documents = objects.map((object) => stringify(object, { aliasDuplicateObjects: false, lineWidth: 0 }));
  return `# Written by "npm run generate".\n${documents.join('---\n')}`;
}

const jsonOf = (value: object): string => `${JSON.stringify(value, undefined, 2)}\n`;

/** The contents of every generated file, by its path in the repository. */
export function generatedFiles(): Record<string, string> {
  return {
    'infra/manifests/crds.yaml': yamlOf(definitions.map(crdOf)),
    'infra/manifests/access.yaml': yamlOf(access('rook-ceph')),
    'infra/chart/values.schema.json': jsonOf(z.toJSONSchema(ChartValues, { target: 'draft-7' })),
    // On one line: crds.yaml is the copy to read.
    'infra/chart/files/crds.json': `${JSON.stringify(definitions.map(crdOf))}\n`,
    'infra/chart/files/access.json': jsonOf(chartAccess()),
    'infra/chart/files/nats-users.json': jsonOf(busUsers),
    'infra/chart/files/webhook.json': jsonOf(authorsWebhook),
    'infra/chart/files/dashboard.json': jsonOf(dashboard()),
    'docs/reference/asyncapi.yaml': yamlOf([asyncApi()]),
    'docs/reference/resources.md': referencePage(),
  };
}
