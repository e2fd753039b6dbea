import { missingHere } from '@spirula/lab';
import { describeFailure, search } from '@spirula/sim';

/** Where the lab cannot run, this replaces a disk in the simulation instead, and returns an exit code. */
export async function simulateIfNoLab(): Promise<number | undefined> {
  const missing = await missingHere();
  if (missing.length === 0) return undefined;
  console.log(['The lab cannot run here. It needs:', ...missing.map((need) => `  - ${need}`)].join('\n'));
  console.log('So this is SIMULATED: the real services replace a disk on models of Kubernetes, NATS and Ceph.\n');
  const { failures, trace = [] } = await search(
    { cases: [{ workflow: 'replace', seed: 0, faults: [] }], trace: true },
    1,
  );
  const ending =
    failures.length === 0
      ? ['', 'The simulated replacement is complete, and no copy was lost.']
      : failures.map(describeFailure);
  console.log([...trace.filter((line) => / (person|operation):/.test(line)), ...ending].join('\n'));
  return failures.length === 0 ? 0 : 1;
}
