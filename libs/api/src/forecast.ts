import { z } from 'zod';
import { OsdId } from './kind.ts';

export const Forecast = z.object({
  verdict: z
    .enum(['Safe', 'Degraded', 'CannotDrain', 'DoesNotFit', 'TooFewCopies'])
    .describe('Safe and Degraded go ahead, the second only because of acceptDegraded. The others are refusals.'),
  message: z.string(),
  epoch: z.int().describe('Of the OSD map that it was made from.'),
  osds: z.array(OsdId).describe('The OSDs that it is about.'),
  pgs: z.int().describe('PGs that get a copy or shard on another OSD.'),
  pgIds: z.array(z.string()).describe('The first 1,000 of them.'),
  bytes: z.int().describe('What those copies and shards hold, before any compression.'),
  fullest: z
    .object({ osd: OsdId, percent: z.number() })
    .optional()
    .describe('The OSD that is fullest afterwards, among those that these pools use.'),
  freePercent: z.number().describe('How much of those OSDs is free afterwards.'),
  unmetPools: z
    .array(z.object({ pool: z.string(), size: z.int(), placeable: z.int(), pgs: z.int() }))
    .describe('Pools with PGs for which CRUSH then finds too few OSDs.'),
  counted: z.array(z.string()).describe('The operations under way, which it takes as finished.'),
});
export type Forecast = z.infer<typeof Forecast>;

export const goesAhead = ({ verdict }: Forecast): boolean => verdict === 'Safe' || verdict === 'Degraded';
