import { z } from 'zod';
import { commonStatus } from './conditions.ts';
import { Time } from './kind.ts';

/**
 * The status fields of a kind whose steps are first recorded in the status, and then published to the bus from there.
 */
export const journalStatus = {
  ...commonStatus,
  steps: z
    .array(z.object({ reason: z.string(), at: Time, message: z.string(), warning: z.boolean().optional() }))
    .optional()
    .describe('What was last decided and done, with times.'),
  published: z.int().optional().describe('How many of the steps the bus has acknowledged.'),
};
const JournalStatus = z.object(journalStatus);
export type JournalStatus = z.infer<typeof JournalStatus>;
