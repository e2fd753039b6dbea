import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { state } from '@spirula/lab';
import { run } from '@spirula/runtime/exec';
import { parseAllDocuments } from 'yaml';
import { kubectl } from './world.ts';

// The CRDs of the owners that the rescheduler knows: the real ones from the corpus, or else small stand-ins.

const corpus = join(state, 'crds');
export const hasRealCrds = existsSync(corpus);

interface Crd {
  spec: { names: { kind: string }; versions: { name: string; storage: boolean }[] };
}

const open = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };

/** Returns a minimal CRD. `spec` is the schema of its resource's spec. */
export function smallCrd(
  apiVersion: string,
  kind: string,
  scope: 'Cluster' | 'Namespaced',
  spec: object = open,
): object {
  const [group, name] = apiVersion.split('/');
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object', properties: { spec, status: open } } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope,
      names: { kind, plural },
      versions: [{ name, served: true, storage: true, subresources: { status: {} }, schema }],
    },
  };
}

export function realCrds(file: string): Crd[] {
  return parseAllDocuments(readFileSync(join(corpus, `${file}.yaml`), 'utf8')).flatMap(
    (document) => (document.toJS() as Crd | null) ?? [],
  );
}

/** Server-side, because the real ones are too large for kubectl's annotation. */
export async function put(...items: object[]): Promise<void> {
  const input = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
  await run(['kubectl', 'apply', '--server-side', '--force-conflicts', '--field-manager=test-setup', '-f', '-'], {
    input,
  });
}

export async function installCrds(...crds: object[]): Promise<void> {
  await put(...crds);
  await kubectl('wait', '--for=condition=Established', 'crd', '--all');
}

const owners = [
  ['hyperconverged', 'hco.kubevirt.io/v1', 'HyperConverged', 'Namespaced'],
  ['kubevirt', 'kubevirt.io/v1', 'KubeVirt', 'Namespaced'],
  ['cdi', 'cdi.kubevirt.io/v1beta1', 'CDI', 'Cluster'],
  ['ssp', 'ssp.kubevirt.io/v1beta3', 'SSP', 'Namespaced'],
  ['olm-clusterserviceversion', 'operators.coreos.com/v1alpha1', 'ClusterServiceVersion', 'Namespaced'],
  ['olm-subscription', 'operators.coreos.com/v1alpha1', 'Subscription', 'Namespaced'],
] as const;

export function installOwnerCrds(): Promise<void> {
  return installCrds(
    ...owners.flatMap(([file, apiVersion, kind, scope]) =>
      hasRealCrds ? realCrds(file) : smallCrd(apiVersion, kind, scope),
    ),
  );
}

export async function removeOwnerCrds(): Promise<void> {
  const names = (await kubectl('get', 'crd', '-o', 'name')).split('\n');
  await kubectl('delete', ...names.filter((name) => /(kubevirt\.io|coreos\.com|example\.org)$/.test(name)));
}
