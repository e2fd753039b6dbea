import { randomInt } from 'node:crypto';
import { isFinal, isIrreversible, type NodeOsd } from '@spirula/api';
import {
  amend,
  bothPools,
  cephOsd,
  changeMain,
  emptyTheBus,
  kill,
  must,
  newSerial,
  osdsOf,
  requestRemove,
  requestReplace,
  serialOf,
  succeed,
  swapDisk,
  underLoad,
  untilClean,
  untilOperation,
  untilPhase,
  untilReady,
} from '@spirula/e2e';
import { failDisk, plugDisk, pullDisk, serviceNames, step, until } from '@spirula/lab';
import { pause } from '@spirula/runtime';

const thrashMs = 30 * 60_000;
const pick = <T>(items: T[]): T => must(items[randomInt(items.length)], 'choice');

async function finishReplacement(name: string, osd: NodeOsd): Promise<void> {
  await untilPhase(name, 'ReadyForSwap');
  await swapDisk(osd);
  await untilPhase(name, 'Completed');
}

/** The operations that are picked from. Each of them ends with six OSDs again. */
const operations: Record<string, (osd: NodeOsd) => Promise<unknown>> = {
  replace: async (osd) => finishReplacement(await requestReplace(osd.id), osd),
  'replace degraded': async (osd) => finishReplacement(await requestReplace(osd.id, { acceptDegraded: true }), osd),
  async 'fail and replace'(osd) {
    await failDisk(serialOf(osd));
    await until('its OSD to go down', async () => !(await cephOsd(osd.id)).up);
    await finishReplacement(await requestReplace(osd.id), osd);
  },
  async 'replace and cancel'(osd) {
    const name = await requestReplace(osd.id);
    await pause(randomInt(20_000));
    await amend(name, { cancel: true });
    const { status } = await untilOperation(
      name,
      'cancelled or too late',
      ({ phase }) => isFinal(phase) || phase === 'ReadyForSwap',
    );
    if (isIrreversible(status.phase)) await finishReplacement(name, osd);
  },
  async 'remove and add'(osd) {
    await untilPhase(await requestRemove(osd.id, pick([{}, { pace: 8 }])), 'Completed');
    await pullDisk(serialOf(osd));
    await plugDisk(must(osd.node, 'node'), newSerial());
  },
  async maintenance({ node = '' }) {
    await succeed('maintenance', 'enter', node);
    await succeed('maintenance', 'exit', node);
  },
  update: () => changeMain({ annotations: { osd: { thrash: newSerial() } } }),
};

/** Random operations and disk failures, one after the other, while services are killed and a client writes. */
export async function measure(): Promise<Record<string, number>> {
  const client = await bothPools();
  const counts = { operations: 0, kills: 0 };
  const began = Date.now();
  const over = new AbortController();
  const strike = async (): Promise<void> => {
    for (; !over.signal.aborted; counts.kills++) {
      await (randomInt(10) === 0 ? emptyTheBus() : kill(pick([...serviceNames, 'nats'])));
      await pause(randomInt(10_000, 40_000), over.signal);
    }
  };
  const operate = async (): Promise<void> => {
    // Each comes once in a round, in any order.
    for (const left: string[] = []; Date.now() < began + thrashMs; counts.operations++) {
      if (left.length === 0) left.push(...Object.keys(operations));
      const [name = ''] = left.splice(randomInt(left.length), 1);
      const osd = pick(await osdsOf('main'));
      await step(`${name}: osd.${osd.id}`, async () => {
        await operations[name]?.(osd);
        await untilReady('main', 6);
        await untilClean();
      });
    }
  };
  let objects = 0;
  const { lost, leftovers } = await underLoad(client, async () => {
    await Promise.all([strike(), operate().finally(() => over.abort())]);
    objects = client.acknowledged;
  });
  if (lost > 0 || leftovers.length > 0)
    throw new Error(`${lost} objects are lost. Left behind: ${leftovers.join(', ') || 'nothing'}`);
  return { minutes: Math.round((Date.now() - began) / 60_000), ...counts, objects, lost, leftovers: leftovers.length };
}
