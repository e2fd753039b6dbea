import { OsdCluster } from '@spirula/api';
import { allErrors } from '@spirula/disks';
import { stringify } from 'yaml';
import { readSpecFile } from '../files/spec-file.ts';
import { findingLines, remark, show } from '../output.ts';
import type { GlobalOptions } from '../session.ts';
import { refuseErrors } from './plan.ts';

export async function importSpec(options: GlobalOptions & { filename: string }): Promise<void> {
  const { fromRook, name, namespace, spec, settings } = await readSpecFile(options.filename, options.cluster);
  const manifest = {
    apiVersion: OsdCluster.apiVersion,
    kind: OsdCluster.kind,
    metadata: { name, namespace: options.namespace ?? namespace },
    // Left unset, the image follows the Rook cluster's.
    spec: fromRook ? { ...spec, image: undefined } : spec,
  };
  // kubectl reads YAML 1.1, in which a bare "no" or "on" is not text.
  show(options, manifest, () => [
    stringify(manifest, { aliasDuplicateObjects: false, lineWidth: 0, version: '1.1' }).trimEnd(),
  ]);
  if (settings.warnings.length > 0) remark(...findingLines('warning', settings.warnings));
  if (fromRook)
    remark(
      "Spirula takes no disk on a node that the CephCluster's storage also covers, and leaves Rook's OSDs to Rook.",
    );
  refuseErrors(allErrors(settings));
}
