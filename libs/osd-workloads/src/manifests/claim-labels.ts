import { type ClaimRole, labels, labelValue, ownLabels } from '@spirula/api';

/** Returns the labels that make a PVC part of a member of a device set. */
export function claimLabels(
  cluster: string,
  { setName, index }: { setName: string; index: number },
  role: ClaimRole,
): Record<string, string> {
  return {
    ...ownLabels(cluster),
    [labels.deviceSet]: labelValue(setName),
    [labels.setIndex]: String(index),
    [labels.claimRole]: role,
  };
}
