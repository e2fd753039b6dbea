import { join } from 'node:path';
import { exec, repository, withLab } from '@spirula/lab';
import { run } from '@spirula/runtime/exec';
import { z } from 'zod';

const Figures = z.object({ provisionMs: z.number(), drainBytes: z.number() }).catchall(z.number());

async function at(osds: number): Promise<z.infer<typeof Figures>> {
  const [real, own]: [string[], string[]] = [[], []];
  const script = (name: string): string[] => [
    'node',
    '--max-semi-space-size=64',
    `tools/bench/src/scale/${name}.ts`,
    String(osds),
  ];
  const code = await withLab(
    { nodes: 0, bare: true },
    async () =>
      (await exec(['env', 'UV_THREADPOOL_SIZE=251', ...script('real-ceph')], real)) || exec(script('run'), own),
  );
  if (code !== 0) throw new Error(`The run with ${osds} OSDs has failed`);
  return Figures.parse({ ...JSON.parse(own.join('')), ...JSON.parse(real.join('')) });
}

/** Measures each size of cluster in a lab of its own. */
export async function measure(): Promise<Record<string, number>> {
  const began = Date.now();
  await run([process.execPath, join(repository, 'infra/image/src/command.ts')]);
  // The large size comes first, since it is the one that may fail.
  const [large, small] = [await at(10_000), await at(1000)];
  const over = (figure: 'provisionMs' | 'drainBytes'): number => Number((large[figure] / small[figure]).toFixed(2));
  return {
    ...large,
    provisionMsAt1000: small.provisionMs,
    drainBytesAt1000: small.drainBytes,
    growth: over('provisionMs'),
    drainBytesGrowth: over('drainBytes'),
    minutes: Math.round((Date.now() - began) / 6000) / 10,
  };
}
