import { OsdCluster } from '@spirula/api';
import { allErrors } from '@spirula/storage-spec';
import { readSpecFile } from '../files/spec-file.ts';
import { findingLines, remark, show } from '../output.ts';
import type { GlobalOptions } from '../session.ts';
import { yamlLines } from '../yaml-text.ts';
import { refuseErrors } from './plan.ts';

/**
 * These fields are left unset, so that the OSDs keep following the CephCluster. A copy of `security` would leave them
 * out of every later rotation of cephx keys.
 */
const followsRook = { image: undefined, security: undefined, healthCheck: undefined, logCollector: undefined };

export async function importSpec(options: GlobalOptions & { filename: string }): Promise<void> {
  const { fromRook, name, namespace, spec, settings } = await readSpecFile(options.filename, options.cluster);
  const manifest = {
    apiVersion: OsdCluster.apiVersion,
    kind: OsdCluster.kind,
    metadata: { name, namespace: options.namespace ?? namespace },
    spec: fromRook ? { ...spec, ...followsRook } : spec,
  };
  show(options, manifest, () => yamlLines(manifest));
  if (settings.warnings.length > 0) remark(findingLines('warning', settings.warnings));
  if (fromRook)
    remark(
      "Spirula takes no disk on a node that the CephCluster's storage also covers, and leaves Rook's OSDs to Rook.",
    );
  refuseErrors(allErrors(settings));
}
