import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { allServices, OsdOperation } from '@spirula/api';
import { until } from '@spirula/lab';
import { beforeAll, expect, test } from 'vitest';
import { addOns, collectedSpans, seriesOf, startCollector, startKeda, startPrometheus } from '../src/add-ons.ts';
import { smallBaseline, osdOn } from '../src/baseline.ts';
import { copyAuditLog, system } from '../src/pods.ts';
import { applyRendered, installRendered } from '../src/rendered.ts';
import { changeMain, kube, must, namespace, requestReplace, untilPhase } from '../src/world.ts';

const [hasKeda, hasCollector] = ['keda', 'otelcol'].map((name) => existsSync(join(addOns, name)));
const monitoring = hasCollector ? { otlpEndpoint: await startCollector() } : {};

beforeAll(async () => {
  await Promise.all([installRendered({ monitoring }), startPrometheus()]);
  await smallBaseline(['n1'], { encrypted: true });
});

const minutes = { timeout: 240_000, interval: 2000 };

/** The alerts whose condition holds, whether or not they have waited out their time. */
const alerts = async (): Promise<string[]> => (await seriesOf('ALERTS')).map(({ alertname = '' }) => alertname);

test('Prometheus scrapes every service, and no alert is due on a sound cluster', async () => {
  const scraped = async (): Promise<unknown> =>
    new Set((await seriesOf('spirula_build_info')).map(({ component }) => component));
  await expect.poll(scraped, minutes).toEqual(new Set(allServices));
  expect(await seriesOf('up == 0')).toEqual([]);
  await expect.poll(alerts, minutes).toEqual([]);
});

test('a refused spec raises SpirulaStalled, with its object and its reason', async () => {
  await changeMain({ ceph: { rookCluster: 'absent' } });
  await expect
    .poll(() => seriesOf('ALERTS{alertname="SpirulaStalled",kind="OsdCluster"}'), minutes)
    .toMatchObject([{ object_namespace: namespace, name: 'main', reason: 'InvalidSpec' }]);
  await changeMain({ ceph: { rookCluster: 'rook-ceph' } });
  await expect.poll(alerts, minutes).toEqual([]);
});

const replicas = (): Promise<string> => system('get', 'deployment/spirula-crypt-close', '-o=jsonpath={.spec.replicas}');

test.skipIf(!hasKeda)('KEDA scales an idle crypt-close to zero (needs SPIRULA_ADD_ONS)', async () => {
  await startKeda();
  await applyRendered({ monitoring, services: { 'crypt-close': { autoscaling: { enabled: true } } } });
  // KEDA would otherwise wait five minutes before it goes back to zero.
  await system('patch', 'scaledobject/spirula-crypt-close', '--type=merge', '-p', '{"spec":{"cooldownPeriod":20}}');
  await expect.poll(replicas, minutes).toBe('0');
});

test('the loss of NATS with its streams fires SpirulaAuditGap', async () => {
  await system('delete', 'pod', '-l=app.kubernetes.io/name=spirula-nats');
  await expect.poll(() => seriesOf('ALERTS{alertname="SpirulaAuditGap",alertstate="firing"}'), minutes).toHaveLength(1);
});

let replacement: string;

test('an encrypted OSD is then taken down, for which crypt-close runs', async () => {
  replacement = await requestReplace((await osdOn('n1')).id);
  await untilPhase(replacement, 'ReadyForSwap');
  const { events } = await copyAuditLog();
  expect(events.filter(({ data }) => data.operation === replacement).map(({ source }) => source)).toContainEqual(
    expect.stringContaining('crypt-close'),
  );
});

test.skipIf(!hasKeda)('KEDA scales it back to zero while the operation waits (needs SPIRULA_ADD_ONS)', async () => {
  await expect.poll(replicas, minutes).toBe('0');
});

test.skipIf(!hasCollector)('the collector has that operation as one trace (needs SPIRULA_ADD_ONS)', async () => {
  const traceId = must(await kube.get(OsdOperation, namespace, replacement), 'operation').metadata.uid.replaceAll(
    '-',
    '',
  );
  const spans = await until('the spans of both services', async () => {
    const own = (await collectedSpans()).filter((span) => span.traceId === traceId);
    const services = new Set(own.map(({ service }) => service));
    return services.has('spirula-remover') && services.has('spirula-crypt-close') && own;
  });
  expect(spans.map(({ name }) => name)).toContain('Draining');
  expect(new Set(spans.map(({ parentId }) => parentId))).toEqual(new Set([traceId.slice(0, 16)]));

  // The audit log's events name the spans in which they happened.
  const { events } = await copyAuditLog();
  const named = events.filter(({ type, data }) => data.operation === replacement && type.endsWith('.act.ceph'));
  expect(named.length).toBeGreaterThan(0);
  const collected = async (): Promise<string[]> =>
    (await collectedSpans()).map((span) => `00-${span.traceId}-${span.spanId}-01`);
  await expect.poll(collected, minutes).toEqual(expect.arrayContaining(named.map(({ traceparent }) => traceparent)));
});

test('without a watcher, SpirulaDown is due', async () => {
  await system('scale', 'deployment/spirula-watcher', '--replicas=0');
  await expect.poll(alerts, minutes).toContain('SpirulaDown');
  await system('scale', 'deployment/spirula-watcher', '--replicas=1');
  await expect.poll(alerts, minutes).not.toContain('SpirulaDown');
});
