import { OsdCluster } from '@spirula/api';
import { allErrors } from '@spirula/storage-spec';
import { readSpecFile } from '../files/spec-file.ts';
import { findingLines, remark, show } from '../output.ts';
import type { GlobalOptions } from '../session.ts';
import { yamlLines } from '../yaml-text.ts';
import { refuseErrors } from './plan.ts';

export async function importSpec(options: GlobalOptions & { filename: string }): Promise<void> {
  const { fromRook, name, namespace, spec, settings } = await readSpecFile(options.filename, options.cluster);
  const manifest = {
    apiVersion: OsdCluster.apiVersion,
    kind: OsdCluster.kind,
    metadata: { name, namespace: options.namespace ?? namespace },
    // The image is left unset, so that the OSDs follow the image of the Rook cluster.
    spec: fromRook ? { ...spec, image: undefined } : spec,
  };
  show(options, manifest, () => yamlLines(manifest));
  if (settings.warnings.length > 0) remark(findingLines('warning', settings.warnings));
  if (fromRook)
    remark(
      "Spirula takes no disk on a node that the CephCluster's storage also covers, and leaves Rook's OSDs to Rook.",
    );
  refuseErrors(allErrors(settings));
}
