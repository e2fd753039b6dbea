import { addClaim, change, checksumOf, createRbdPool, type Extent, filling, MiB } from '@spirula/e2e/images';
import { addPlainOsds, s3, startS3 } from '@spirula/lab';
import { run } from '@spirula/runtime/exec';
import { median } from './median.ts';

const imageBytes = 4096 * MiB;
const smallBytes = imageBytes / 4;
const rounds = 3;
const writeBytes = 64 * 1024;

const repository = (name: string): Record<string, string> => ({
  RESTIC_REPOSITORY: `s3:${s3.url}/bench/${name}`,
  RESTIC_PASSWORD: 'bench',
  ...s3.keys,
});

/** The time that a command takes, and the peak memory of the largest process among it and its children. */
async function cost(env: Record<string, string>, ...argv: string[]): Promise<{ ms: number; rssMiB: number }> {
  const script = [
    'import resource, subprocess, sys',
    'subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)',
    'print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)',
  ];
  const started = performance.now();
  const kib = await run(['python3', '-c', script.join('\n'), ...argv], { env });
  return { ms: performance.now() - started, rssMiB: Math.round(Number(kib) / 1024) };
}

/** 1% of the image, in writes that are spread evenly over it. */
function scattered(round: number): Extent[] {
  const count = Math.ceil(imageBytes / 100 / writeBytes);
  return Array.from({ length: count }, (_, index) => ({ at: (index * 100 + round) * writeBytes, length: writeBytes }));
}

/** Backs up a full image of random data to S3, beside the plain pipe. Each first backup has an empty repository. */
export async function measure(): Promise<Record<string, number>> {
  await Promise.all([addPlainOsds(), startS3()]);
  const fill = async (pool: string, bytes: number): Promise<string> => {
    await createRbdPool(pool);
    const image = await addClaim(pool, pool, bytes);
    await change(image, filling(bytes));
    return image;
  };
  const image = await fill('large', imageBytes);
  await fill('small', smallBytes);
  const spirula = (name: string, pool: string): ReturnType<typeof cost> =>
    cost(repository(name), 'spirula', 'backup', 'run', '--pool', pool, '--no-prune', '--drills=0');

  const samples = [];
  for (let round = 0; round < rounds; round++) {
    const [plain, own] = [`plain-${round}`, `own-${round}`];
    for (const name of [plain, own]) await run(['restic', 'init'], { env: repository(name) });
    const pipe = 'set -o pipefail; rbd export --no-progress "$1" - | restic backup --stdin';
    const baseline = await cost(repository(plain), 'bash', '-c', pipe, 'bash', image);
    const first = await spirula(own, 'large');
    await change(image, scattered(round));
    samples.push({ baseline, first, later: await spirula(own, 'large') });
  }
  const small = await spirula('small', 'small');

  await run(['spirula', 'backup', 'restore', 'default/large', '--to-image', 'large/restored'], {
    env: repository(`own-${rounds - 1}`),
  });
  if ((await checksumOf('large/restored')) !== (await checksumOf(image)))
    throw new Error('The backup does not restore');

  const ratio = (value: number): number => Number(value.toFixed(3));
  return {
    firstRatio: ratio(median(samples.map(({ first, baseline }) => first.ms / baseline.ms))),
    incrementalRatio: ratio(median(samples.map(({ later, baseline }) => later.ms / baseline.ms))),
    baselineMs: Math.round(median(samples.map(({ baseline }) => baseline.ms))),
    firstMs: Math.round(median(samples.map(({ first }) => first.ms))),
    incrementalMs: Math.round(median(samples.map(({ later }) => later.ms))),
    imageMiB: imageBytes / MiB,
    rssMiB: median(samples.map(({ first }) => first.rssMiB)),
    quarterImageRssMiB: small.rssMiB,
  };
}
