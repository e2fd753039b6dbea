import { join } from 'node:path';
import { exec, repository, withLab } from '@spirula/lab';
import { run } from '@spirula/runtime/exec';
import { z } from 'zod';

const Figures = z.object({ provisionMs: z.number() }).catchall(z.number());

async function at(osds: number, ...flags: string[]): Promise<z.infer<typeof Figures>> {
  const lines: string[] = [];
  const code = await withLab({ nodes: 0 }, () =>
    exec(['node', 'tools/bench/src/scale/run.ts', String(osds), ...flags], lines),
  );
  if (code !== 0) throw new Error(`The run with ${osds} OSDs has failed`);
  return Figures.parse(JSON.parse(lines.join('')));
}

/** Each size has a lab of its own. */
export async function measure(): Promise<Record<string, number>> {
  await run([process.execPath, join(repository, 'infra/image/src/command.ts')]);
  const [small, large] = [await at(1000, '--provision-only'), await at(10_000)];
  const growth = Number((large.provisionMs / small.provisionMs).toFixed(2));
  return { ...large, provisionMsAt1000: small.provisionMs, growth };
}
