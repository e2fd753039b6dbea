import { isRemoved, labels, ownLabels, recordOf, type StringMap } from '@spirula/api';
import type { Claim } from '@spirula/kube';

export const dataClaimLabels = (cluster: string): StringMap => ({ ...ownLabels(cluster), [labels.claimRole]: 'data' });

/** Returns the name of each OSD's data claim, by the OSD's id. */
export const claimsByOsd = (claims: Claim[]): Map<number, string | undefined> =>
  new Map(
    claims
      .flatMap((claim) => (isRemoved(claim) ? [] : (recordOf(claim) ?? [])))
      .map((osd) => [osd.id, osd.claims?.data]),
  );
