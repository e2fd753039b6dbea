import type { Finding } from '@spirula/api';
import type { Host } from '@spirula/disks';
import { allErrors, dig, rookHazards } from '@spirula/storage-spec';
import { poolsOf } from '../objects/pools.ts';
import { type Cluster, type Stack, StackError } from '../stack.ts';
import { checkDomains } from './domains.ts';
import { checkReferences } from './references.ts';
import { checkSharing } from './sharing.ts';
import { siteOf } from './sites.ts';
import type { Verdict } from './verdict.ts';

/**
 * The fields of the CephCluster's and the OsdCluster's specs that the stack fills in, each with the field of the
 * Cluster part in which the user sets it instead.
 */
const taken = [
  ['rook.cephVersion.image', 'image'],
  ['rook.dataDirHostPath', 'dataDirHostPath'],
  ['osds.dataDirHostPath', 'dataDirHostPath'],
  ['osds.ceph', 'name'],
  ...['useAllNodes', 'nodes', 'storageClassDeviceSets'].map(
    (key) => [`rook.storage.${key}`, `osds.storage.${key}`] as const,
  ),
] as const;

function checkSpecs(cluster: Cluster): Verdict[] {
  const where = (path: string, message: string): Verdict[] =>
    dig(cluster, ...path.split('.')) ? [{ path: `${cluster.at}: ${path}`, message }] : [];
  return [
    ...taken.flatMap(([path, own]) => where(path, `The stack sets this from the cluster's ${own}. Write it there.`)),
    ...rookHazards.flatMap(([path, harm]) => where(`rook.${path}`, `Rook would ${harm}. Remove it.`)),
  ];
}

function checkSingletons(stack: Stack): Verdict[] {
  const [, ...moreDefaults] = stack
    .all('ReplicatedPool', 'ErasureCodedPool')
    .filter(({ storageClass }) => storageClass.isDefault);
  const [operator] = stack.all('Operator');
  const unwatched = stack.clusters.filter(
    ({ namespace }) => operator?.helm?.values.currentNamespaceOnly && namespace !== operator.namespace,
  );
  return [
    ...moreDefaults.map(({ at }) => ({
      path: `${at}: storageClass.isDefault`,
      message: 'Another class is the default too. Choose one.',
    })),
    ...unwatched.map(({ at }) => ({
      path: at,
      message: "The operator would never see it. Remove the operator's currentNamespaceOnly.",
    })),
  ];
}

/**
 * Checks a stack. Throws the definite mistakes, and returns the possible mistakes as warnings. If `hosts` gives the
 * Kubernetes cluster's nodes, fewer findings are left in doubt.
 */
export function checkStack(stack: Stack, hosts?: Host[]): Finding[] {
  const broken = checkReferences(stack);
  if (broken.length > 0) throw new StackError(broken);
  const sites = stack.clusters.map((cluster) => siteOf(cluster, hosts));
  const verdicts = [
    ...sites.flatMap((site): Verdict[] => {
      const { cluster, settings } = site;
      const errors = [...checkSpecs(cluster), ...allErrors(settings)];
      if (errors.length > 0) return errors;
      const pools = stack.parts.filter((part) => dig(part, 'cluster') === cluster.name).flatMap(poolsOf);
      return [
        ...settings.warnings.map((warning) => ({ ...warning, unsure: true })),
        ...pools.flatMap(({ at, layout }) => checkDomains(site, at, layout)),
      ];
    }),
    ...checkSharing(sites),
    ...checkSingletons(stack),
  ];
  const errors = verdicts.filter(({ unsure }) => !unsure);
  if (errors.length > 0) throw new StackError(errors);
  return verdicts.map(({ path, message }) => ({ path, message }));
}
