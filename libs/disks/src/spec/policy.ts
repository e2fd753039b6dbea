import { z } from 'zod';
import { type Findings, readMap } from './reader.ts';
import { whole } from './scalars.ts';

export interface Policy {
  /** The lowest memory limit that an OSD may have. */
  minimumMemoryMiB: number;
  /** How many operations may tear down running OSDs at once, and in how many failure domains. */
  maxOperations: number;
  maxFailureDomains: number;
  /** How long a drain may make no progress before it is Stalled. */
  stallSeconds: number;
  /** What becomes of a node that is dropped from the spec. */
  autoRemove: 'Off' | 'Propose' | 'On';
}

const defaults: Policy = {
  minimumMemoryMiB: 4096,
  maxOperations: 4,
  maxFailureDomains: 1,
  stallSeconds: 120,
  autoRemove: 'Propose',
};

const fields = {
  minimumMemoryMiB: whole(0, 2 ** 20),
  maxOperations: whole(1, 1000),
  maxFailureDomains: whole(1, 1000),
  stallSeconds: whole(1, 86_400),
  // kubectl reads a bare On or Off as a boolean.
  autoRemove: z.preprocess(
    (value) => (typeof value === 'boolean' ? (value ? 'On' : 'Off') : value),
    z.enum(['Off', 'Propose', 'On'], 'Expected Off, Propose or On'),
  ),
};

export function readPolicy(raw: unknown, path: string, found: Findings): Policy {
  return { ...defaults, ...readMap(raw, path, fields, found) };
}
