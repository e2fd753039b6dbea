import { baseline, fetchFrom, must, serviceOf, servicePods } from '@spirula/e2e';
import { pause } from '@spirula/runtime';

const idleMs = 60_000;
const samples = 6;

/** The most that each service's pod holds while it is idle, after it has provisioned six OSDs. */
export async function measure(): Promise<Record<string, number>> {
  await baseline();
  await pause(idleMs);
  const figures: Record<string, number> = {};
  for (let sample = 0; sample < samples; sample++) {
    for (const pod of await servicePods()) {
      const metrics = await fetchFrom(pod.metadata.name, 8080, '/metrics');
      const bytes = must(/^process_resident_memory_bytes\S* (\d+)/m.exec(metrics)?.[1], 'resident memory');
      const name = `${serviceOf(pod).replace(/-(.)/, (_, letter: string) => letter.toUpperCase())}MiB`;
      figures[name] = Math.max(figures[name] ?? 0, Math.ceil(Number(bytes) / 2 ** 20));
    }
    await pause(idleMs / samples);
  }
  return { maxRssMiB: Math.max(...Object.values(figures)), ...figures };
}
