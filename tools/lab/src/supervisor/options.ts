import { z } from 'zod';
import { Parts } from '../build/parts.ts';

/** What the supervisor is started with, as JSON in its only argument. */
export const SupervisorOptions = z.object({
  parts: Parts,
  nodes: z.number(),
  dns: z.boolean(),
  rook: z.boolean(),
  hurried: z.boolean(),
  apiRelayPort: z.number(),
});
export type SupervisorOptions = z.infer<typeof SupervisorOptions>;
