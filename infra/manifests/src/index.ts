import { crdOf, definitions } from '@spirula/api';
import { stringify } from 'yaml';
import { access } from './access.ts';
import { referencePage } from './reference.ts';

export { accountOf, serviceGrants, serviceNamespace } from './access.ts';

function yamlOf(objects: object[]): string {
  const documents = objects.map((object) => stringify(object, { aliasDuplicateObjects: false, lineWidth: 0 }));
  return `# Written by "npm run generate".\n${documents.join('---\n')}`;
}

/** The contents of every generated file, by its path in the repository. */
export function generatedFiles(): Record<string, string> {
  return {
    'infra/manifests/crds.yaml': yamlOf(definitions.map(crdOf)),
    'infra/manifests/access.yaml': yamlOf(access('rook-ceph')),
    'docs/resources.md': referencePage(),
  };
}
