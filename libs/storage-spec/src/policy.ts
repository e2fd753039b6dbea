import { z } from 'zod';
import { type Findings, readMap } from './reader.ts';
import { flag, whole } from './scalars.ts';
import { type TimeWindow, timeWindow, timeZone } from './windows.ts';

type Automation = 'Off' | 'Propose' | 'On';

export interface Policy {
  /** The lowest memory limit that an OSD may have. */
  minimumMemoryMiB: number;
  /** How many operations may tear down running OSDs at once, and in how many failure domains. */
  maxOperations: number;
  maxFailureDomains: number;
  /** How long a drain may make no progress before the operation is Stalled. */
  stallSeconds: number;
  /** The most PGs that planned movement keeps moving at once. */
  pace?: number;
  /** The hours in which planned movement may run, in `timeZone`. Without any, it may always run. */
  windows: TimeWindow[];
  timeZone: string;
  /** How long new OSDs wait for further ones, so that the data moves once for all of them. */
  fillDelaySeconds: number;
  /** How long an operation that has ended is kept. */
  keepOperationsSeconds: number;
  /** What becomes of a node that is dropped from the spec. */
  autoRemove: Automation;
  /** What becomes of a disk that has failed. `autoReplaceSeconds` is the delay before that happens. */
  autoReplace: Automation;
  autoReplaceSeconds: number;
  /** Whether a node that has stopped reporting is fenced and evacuated, and after how long. */
  autoEvacuate: boolean;
  autoEvacuateSeconds: number;
  /** The most OSDs in one wave of an update, an adoption or a release. */
  maxWaveSize: number;
  /** The pause between two waves of an update. */
  wavePauseSeconds: number;
  /** While this is set, no new wave of an update begins. */
  pauseUpdates: boolean;
  /** How long a restarted OSD may stay down before its update, adoption or release is Stalled. */
  restartSeconds: number;
  /** The ids of OSDs that may be stopped even though a pool with no spare copy then stops serving I/O. */
  stopAnyway: number[];
  /** Lets an update go to an older point release, or to a release newer than Spirula knows. */
  allowUnsupported: boolean;
  /** How long noout is held for an OSD that was stopped on purpose. */
  nooutSeconds: number;
  disruptionBudget: boolean;
  /** Whether Spirula relays crash reports and daemon metrics from the nodes on which Rook does not. */
  relay: boolean;
}

const defaults: Policy = {
  minimumMemoryMiB: 4096,
  maxOperations: 4,
  maxFailureDomains: 1,
  stallSeconds: 120,
  windows: [],
  timeZone: 'UTC',
  fillDelaySeconds: 60,
  keepOperationsSeconds: 604_800,
  autoRemove: 'Propose',
  autoReplace: 'Propose',
  autoReplaceSeconds: 600,
  autoEvacuate: false,
  autoEvacuateSeconds: 300,
  maxWaveSize: 100_000,
  wavePauseSeconds: 0,
  pauseUpdates: false,
  restartSeconds: 600,
  stopAnyway: [],
  allowUnsupported: false,
  nooutSeconds: 1800,
  disruptionBudget: true,
  relay: true,
};

// kubectl reads a bare On or Off as a boolean.
const automation = z.preprocess(
  (value) => (typeof value === 'boolean' ? (value ? 'On' : 'Off') : value),
  z.enum(['Off', 'Propose', 'On'], 'Expected Off, Propose or On'),
);

const osdId = z.preprocess(
  (value) => (typeof value === 'string' ? value.replace(/^osd\./, '') : value),
  whole(0, 2 ** 31 - 1),
);

const fields = {
  minimumMemoryMiB: whole(0, 2 ** 20),
  maxOperations: whole(1, 1000),
  maxFailureDomains: whole(1, 1000),
  stallSeconds: whole(1, 86_400),
  pace: whole(1, 100_000),
  windows: z.array(timeWindow, 'Expected a list, such as ["Mon-Fri 22:00-06:00", "Sat,Sun"]'),
  timeZone,
  fillDelaySeconds: whole(0, 86_400),
  keepOperationsSeconds: whole(60, 2 ** 31 - 1),
  autoRemove: automation,
  autoReplace: automation,
  autoReplaceSeconds: whole(0, 2_592_000),
  autoEvacuate: z.preprocess((value) => (value === 'On' || value === 'Off' ? value === 'On' : value), flag),
  autoEvacuateSeconds: whole(0, 2_592_000),
  maxWaveSize: whole(1, 100_000),
  wavePauseSeconds: whole(0, 604_800),
  pauseUpdates: flag,
  restartSeconds: whole(1, 86_400),
  stopAnyway: z.array(osdId, 'Expected a list of OSDs, such as [3, 7]'),
  allowUnsupported: flag,
  nooutSeconds: whole(1, 604_800),
  disruptionBudget: flag,
  relay: flag,
};

export function readPolicy(raw: unknown, path: string, found: Findings): Policy {
  return { ...defaults, ...readMap(raw, path, fields, found) };
}
