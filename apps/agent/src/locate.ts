import { Kube } from '@spirula/kube';
import { readEnv } from '@spirula/runtime';
import { z } from 'zod';
import { setLed } from './enclosures.ts';
import { readOwnNode } from './own-node.ts';

/** Switches on the locate LEDs that the OsdNode asks for, and switches off the LEDs that it no longer asks for. */
export async function main(): Promise<void> {
  const env = readEnv({ SPIRULA_NAMESPACE: z.string(), SPIRULA_OSD_NODE: z.string() });
  const { spec, status } = await readOwnNode(Kube.fromEnvironment(), env.SPIRULA_NAMESPACE, env.SPIRULA_OSD_NODE);
  const wanted = spec.locate ?? [];
  const slots = [...new Set([...wanted, ...(status.located?.slots ?? [])])];
  const results = await Promise.allSettled(slots.map((slot) => setLed(slot, wanted.includes(slot))));
  const failure = results.find((result) => result.status === 'rejected');
  if (failure) throw failure.reason;
}
