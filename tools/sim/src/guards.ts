import type { Fault } from './faults.ts';
import { patchesFor, type Replacement } from './mutations.ts';
import { type Failure, search } from './search.ts';
import type { Case } from './simulator.ts';

/** How one of the product's guards is taken out, and a run that then goes wrong. */
export interface Guard {
  mutation: Replacement;
  workflow: string;
  faults?: Fault[];
  /** The kind of violation that the run has without the guard. */
  violation: string;
}

// The names of writes, which the faults below are tied to.
const phase = (name: string): string => `PATCH .*/osdoperations/.*/status .*"phase":"${name}"`;
const markOut = '"osd out"';
const destroy = '"osd destroy"';
const askIfSafe = 'remover: osd safe-to-destroy';
const scaleDown = 'remover: PATCH .*/deployments/.*"replicas":0';
const prepareJob = 'provisioner: POST .*/jobs .*prepare';
const closeJobDeleted = 'crypt-close: DELETE .*/jobs/';
const lastWrite = 'PATCH .*/osdoperations/.*"finalizers":\\[\\]';

/** Longer than a worker's lease, so that another replica takes its key. */
const stallMs = 20_000;
const rashCeph: Fault = { kind: 'rash safe-to-destroy', at: phase('Draining'), ms: 0 };

/** The replaced OSD's Deployment is deleted after this write, and before its OsdNode has caught up. */
function deploymentLostAfter(write: string): Fault[] {
  const at = [write, 'provisioner: PATCH .*/osdnodes/'];
  return [
    { kind: 'crash before', at, ms: 0 },
    { kind: 'delete Deployment', at, ms: 0 },
  ];
}

/** By the words of the comment that marks each in the product. Every race that the search has found is among them. */
export const guards: Record<string, Guard> = {
  'every PG that the OSD held has reported since the out': {
    mutation: 'false',
    workflow: 'replace an OSD whose PGs came unreported',
    violation: 'TooFewCopies',
  },
  'a PG is waited for although its report is from before it came to the OSD': {
    mutation: '[]',
    workflow: 'replace an OSD whose PGs came unreported',
    violation: 'TooFewCopies',
  },
  'a pin that Ceph has dropped is not made again': {
    mutation: 'new Set()',
    workflow: 'add disks where Ceph drops pins',
    violation: 'Stuck',
  },
  'the balancer rests until Ceph agrees': {
    mutation: 'true',
    workflow: 'remove beside a balancer that never rests',
    violation: 'Stuck',
  },
  'every PG that could need the OSD has its copies, whatever safe-to-destroy says': {
    mutation: 'false',
    workflow: 'remove',
    faults: [rashCeph],
    violation: 'Undrained',
  },
  'a forced destroy leaves min_size copies': {
    mutation: 'undefined',
    workflow: 'replace degraded',
    faults: [
      { kind: 'node down', at: scaleDown, ms: 30_000, which: 1 },
      { kind: 'freeze', at: '"osd down"', ms: stallMs },
      { kind: 'pause operation', at: scaleDown, ms: 25_000 },
    ],
    violation: 'TooFewCopies',
  },
  'Destroying is recorded first': { mutation: 'true', workflow: 'replace', violation: 'Unasked' },
  'the decision to destroy is stored first': {
    mutation: 'false',
    workflow: 'replace',
    faults: [{ kind: 'no event stream', at: phase('Destroying'), ms: 8000 }],
    violation: 'Unrecorded',
  },
  'the wipe comes after the destroy': { mutation: 'swap', workflow: 'remove', violation: 'LiveWipe' },
  'dm-crypt mappings are closed': { mutation: 'undefined', workflow: 'replace', violation: 'Stuck' },
  'a kept disk keeps its key': { mutation: 'false', workflow: 'remove slowly, keeping the data', violation: 'Wrong' },
  'an OSD that is stopped undrained has a reservation': {
    mutation: '[]',
    workflow: 'replace degraded beside a drain',
    violation: 'Inactive',
  },
  'a disk is retired before it turns blank': {
    mutation: 'undefined',
    workflow: 'remove',
    violation: 'Reused',
  },
  'no cancel is accepted after the destroy': {
    mutation: 'false',
    workflow: 'replace',
    faults: [{ kind: 'cancel', at: destroy, ms: 0 }],
    violation: 'FalseCancel',
  },
  'a finalizer makes a deletion a cancel': {
    mutation: '[]',
    workflow: 'remove slowly, keeping the data',
    faults: [{ kind: 'delete operation', at: '"osd pg-upmap"', ms: 0 }],
    violation: 'Stuck',
  },
  'a disk that is swapped in first is held for its OSD': {
    mutation: 'false',
    workflow: 'swap first, and approve',
    violation: 'Stuck',
  },
  'a disk that has missed the wipe of its rebuild is wiped when it is back': {
    mutation: 'false',
    workflow: 'rebuild two disks to encrypt them',
    faults: [{ kind: 'disk offline', at: phase('Stopping'), ms: 8000, which: 2 }],
    violation: 'Stuck',
  },
  'an operation stays until it has undone its settings in Ceph': {
    mutation: 'false',
    workflow: 'remove slowly, keeping the data',
    faults: [
      { kind: 'delete cluster', at: '"osd pg-upmap"', ms: 5000 },
      { kind: 'delete operation', at: '"reason":"UnknownCluster"', ms: 0 },
    ],
    violation: 'Stuck',
  },
  'a copy that is missing waits for no window': {
    mutation: '[]',
    workflow: 'refill missing copies outside the window',
    violation: 'Stuck',
  },
  'an OSD is reserved before it is stopped for maintenance': {
    mutation: 'false',
    workflow: 'a restart, a shell and a drain at once',
    violation: 'Inactive',
  },
  'no disk of an OSD that Ceph has is wiped': {
    mutation: 'false',
    workflow: 'wipe a disk only once its OSD is gone',
    violation: 'LiveWipe',
  },
  'an operation is read again before an act': {
    mutation: 'false',
    workflow: 'replace',
    faults: [
      { kind: 'delete operation', at: markOut, ms: 0 },
      { kind: 'freeze', at: [markOut, 'remover: GET .*/osdclusters'], ms: 60_000 },
    ],
    violation: 'Stuck',
  },
  'a late command is taken back': {
    mutation: 'false',
    workflow: 'replace',
    faults: [{ kind: 'freeze', at: markOut, ms: 60_000 }],
    violation: 'Stuck',
  },
  'no operation ends on facts from before a late act': {
    mutation: 'true',
    workflow: 'replace',
    faults: [
      { kind: 'freeze', at: markOut, ms: 60_000, until: phase('Completed') },
      { kind: 'freeze', at: phase('Completed'), ms: 1000 },
    ],
    violation: 'Stuck',
  },
  'a wipe Job that is made late is deleted': {
    mutation: 'false',
    workflow: 'remove',
    faults: [{ kind: 'freeze', at: 'remover: POST .*/jobs', ms: 60_000, until: lastWrite }],
    violation: 'Stuck',
  },
  'a Job that is made late hints at its operation': {
    mutation: 'true',
    workflow: 'replace',
    // The late worker would delete its Job itself, and so it dies first.
    faults: [
      { kind: 'freeze', at: 'crypt-close: POST .*/jobs', ms: stallMs },
      { kind: 'crash before', at: [closeJobDeleted, closeJobDeleted], ms: 0 },
    ],
    violation: 'Stuck',
  },
  'a disk is prepared again if a late destroy has hit its OSD': {
    mutation: 'false',
    workflow: 'replace degraded',
    faults: [{ kind: 'freeze', at: destroy, ms: 60_000, until: 'agent on .*: ceph-volume' }],
    violation: 'Stuck',
  },
  'a disk that was refused for a passing cause is tried again': {
    mutation: 'false',
    workflow: 'replace beside others',
    faults: [{ kind: 'disk offline', at: prepareJob, ms: 3000, which: 2 }],
    violation: 'Stuck',
  },
  'a prepare reads the disk itself': { mutation: '', workflow: 'replace with bad disks', violation: 'NotFree' },
  'the provisioner does not scale an OSD that an operation holds': {
    mutation: 'false',
    workflow: 'replace',
    violation: 'Livelock',
  },
  'the OSD that takes a kept id inherits the hold, but not the disposition': {
    mutation: 'true',
    workflow: 'replace degraded',
    faults: [
      { kind: 'delete operation', at: prepareJob, ms: 0 },
      ...deploymentLostAfter('provisioner: PUT .*/deployments'),
    ],
    violation: 'Stuck',
  },
  'a hold lapses with its operation': {
    mutation: 'false',
    workflow: 'replace degraded',
    faults: deploymentLostAfter('remover: PATCH .*/deployments/.*held-by":null'),
    violation: 'Stuck',
  },
  "a handover's late Deployment is deleted": {
    mutation: 'false',
    workflow: 'release and adopt',
    faults: [{ kind: 'freeze', at: 'rook-migrator: POST .*/deployments ', ms: 60_000 }],
    violation: 'OtherEnd',
  },
  'copies are counted, whatever ok-to-stop says': {
    mutation: '[]',
    workflow: 'two drains',
    faults: [{ kind: 'stale statistics', at: '"osd set-group"', ms: 5000 }],
    violation: 'Inactive',
  },
  'the budget allows no eviction': { mutation: '1', workflow: 'two drains', violation: 'Inactive' },
  'no eviction is spare while Spirula stops an OSD': {
    mutation: 'false',
    workflow: 'replace degraded beside a drain',
    violation: 'Inactive',
  },
  'noout is cleared': { mutation: 'false', workflow: 'upgrade', violation: 'Stuck' },
  'a noout that is set late is cleared': {
    mutation: 'false',
    workflow: 'upgrade',
    faults: [{ kind: 'freeze', at: '"osd set-group"', ms: 60_000 }],
    violation: 'Stuck',
  },
  'a patch is a compare-and-set': {
    mutation: 'undefined',
    workflow: 'replace',
    faults: [
      { kind: 'delete operation', at: markOut, ms: 0 },
      { kind: 'freeze', at: 'remover: PATCH .*/deployments/', ms: 60_000 },
    ],
    violation: 'Stuck',
  },
  'everything is hinted again': {
    mutation: 'false',
    workflow: 'replace',
    faults: [{ kind: 'emptied bus', at: ['"reason":"Recovering"', askIfSafe, askIfSafe, askIfSafe], ms: 0 }],
    violation: 'Stuck',
  },
};

/** A seed sets how long each step takes. A guard's run is made with several, so that it rests on no one timing. */
const seeds = [1, 2, 3, 4];

/** No run below waits for more than one resync, and a run that is stuck costs time until this limit. */
export const limitMs = 400_000;

export function casesOf({ workflow, faults = [] }: Guard): Case[] {
  // Which OSD gets which id depends on timing, so a Deployment that is to be deleted is tried for each of three OSDs.
  const targets = faults.some(({ kind }) => kind === 'delete Deployment') ? [0, 1, 2] : [0];
  const faultsOn = (which: number): Fault[] =>
    faults.map((fault) => (fault.kind === 'delete Deployment' ? { ...fault, which } : fault));
  return seeds.flatMap((seed) => targets.map((which) => ({ workflow, seed, faults: faultsOn(which) })));
}

/** The first violation of a guard's runs when that guard is taken out. */
export async function failureWithout(name: string): Promise<Failure | undefined> {
  const guard = guards[name];
  if (!guard) throw new Error(`There is no guard "${name}". There are: ${Object.keys(guards).join('; ')}.`);
  const patches = patchesFor(name, guard.mutation);
  return (await search({ patches, limitMs, cases: casesOf(guard), stopAfter: 1 }, 1)).failures[0];
}
