import { once } from 'node:events';
import { readdir } from 'node:fs/promises';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { agentPaths, metricsPort } from '@spirula/api';
import { z } from 'zod';

// Some builds of Ceph have no ceph-exporter. This file exports the OSDs' counters under the names and labels that
// ceph-exporter would give them.

const groupsOf = <T>(
  counter: z.ZodType<T>,
): z.ZodType<Record<string, { labels: Record<string, string>; counters: Record<string, T> }[]>> =>
  z.record(
    z.string(),
    z.array(z.object({ labels: z.record(z.string(), z.string()), counters: z.record(z.string(), counter) })),
  );
const Schema = groupsOf(
  z.object({ priority: z.number().default(0), metric_type: z.string(), description: z.string().default('') }),
);
const Dump = groupsOf(z.unknown());
const Average = z.object({ avgcount: z.number(), sum: z.number() });

/** The priority that Ceph calls "useful". ceph-exporter also leaves out the counters below it. */
const leastPriority = 5;

export interface Sample {
  name: string;
  type: string;
  labels: Record<string, string>;
  value: number;
}

export function samplesOf(daemon: string, schema: unknown, dump: unknown): Sample[] {
  const kinds = Schema.parse(schema);
  return Object.entries(Dump.parse(dump)).flatMap(([group, instances]) =>
    instances.flatMap((instance) =>
      Object.entries(instance.counters).flatMap(([counter, value]): Sample[] => {
        const kind = kinds[group]?.[0]?.counters[counter];
        if (!kind || kind.priority < leastPriority) return [];
        const name = `ceph_${group}_${counter}`
          .replace(/-$/, '_minus')
          .replaceAll('::', '_')
          .replaceAll('+', '_plus')
          .replaceAll(/\W/g, '_');
        const labels = { ceph_daemon: daemon, ...instance.labels };
        if (typeof value === 'number') return [{ name, type: kind.metric_type, labels, value }];
        const average = Average.safeParse(value).data;
        if (!average) return [];
        return [
          { name: `${name}_sum`, type: 'counter', labels, value: average.sum },
          { name: `${name}_count`, type: 'counter', labels, value: average.avgcount },
        ];
      }),
    ),
  );
}

export function exposition(samples: Sample[]): string {
  const line = ({ name, labels, value }: Sample): string =>
    `${name}{${Object.entries(labels)
      .map(([key, text]) => `${key}=${JSON.stringify(text)}`)
      .join(',')}} ${value}\n`;
  return [...Map.groupBy(samples, ({ name }) => name)]
    .flatMap(([name, some]) => [`# TYPE ${name} ${some[0]?.type}\n`, ...some.map(line)])
    .join('');
}

/** Sends a command to a daemon's admin socket. The reply is a four-byte length, followed by the JSON. */
async function ask(path: string, prefix: string): Promise<unknown> {
  const socket = connect({ path, signal: AbortSignal.timeout(5000) });
  socket.write(`${JSON.stringify({ prefix, format: 'json' })}\0`);
  return JSON.parse((await buffer(socket)).subarray(4).toString());
}

/** Collects the counters of the node's OSDs. A stopped OSD may leave its socket behind, and then has no counters. */
async function scrape(): Promise<string> {
  const daemons = (await readdir(agentPaths.sockets)).flatMap(
    (file) => /^ceph-(osd\.\d+)\.asok$/.exec(file)?.[1] ?? [],
  );
  const results = await Promise.allSettled(
    daemons.map(async (daemon) => {
      const path = join(agentPaths.sockets, `ceph-${daemon}.asok`);
      return samplesOf(daemon, await ask(path, 'counter schema'), await ask(path, 'counter dump'));
    }),
  );
  return exposition(
    results.flatMap((result, index): Sample[] => [
      {
        name: 'ceph_daemon_socket_up',
        type: 'gauge',
        labels: { ceph_daemon: daemons[index] ?? '' },
        value: Number(result.status === 'fulfilled'),
      },
      ...(result.status === 'fulfilled' ? result.value : []),
    ]),
  );
}

/** Serves the counters of the node's OSDs to Prometheus. */
export async function main(): Promise<void> {
  const server = createServer((request, response) => {
    if (request.url !== '/metrics') return void response.writeHead(404).end();
    scrape().then(
      (text) => response.writeHead(200, { 'Content-Type': 'text/plain; version=0.0.4' }).end(text),
      (error: unknown) => response.writeHead(500).end(String(error)),
    );
  });
  await once(server.listen(metricsPort), 'close');
}
