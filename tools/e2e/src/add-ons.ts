import { cpSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { serviceNamespace } from '@spirula/api';
import { ask, gateway, logs, repository, state } from '@spirula/lab';
import { run } from '@spirula/runtime/exec';

// Other programs that the chart works with. Each runs as a process beside the lab's control plane.

/** Where the lab has its copy of the folder that SPIRULA_ADD_ONS names. */
export const addOns = join(state, 'add-ons');

/** Runs on the host, since the lab cannot see that folder. */
export function copyAddOns(): void {
  const folder = process.env.SPIRULA_ADD_ONS;
  if (folder) cpSync(folder, addOns, { recursive: true, dereference: true });
}

async function saved(name: string, text: string): Promise<string> {
  await writeFile(join(state, name), text);
  return join(state, name);
}

const prometheus = '127.0.0.1:9090';

/** Starts a Prometheus with the chart's alerts, which finds the services as the chart's PodMonitor would have it do. */
export async function startPrometheus(): Promise<void> {
  const keep = (label: string, regex: string): object => ({ action: 'keep', source_labels: [label], regex });
  const config = {
    global: { scrape_interval: '5s', evaluation_interval: '5s' },
    rule_files: [join(repository, 'infra/chart/files/alerts.yaml')],
    scrape_configs: [
      {
        job_name: 'spirula',
        kubernetes_sd_configs: [
          { role: 'pod', kubeconfig_file: process.env.KUBECONFIG, namespaces: { names: [serviceNamespace] } },
        ],
        relabel_configs: [
          keep('__meta_kubernetes_pod_labelpresent_spirula_dev_service', 'true'),
          keep('__meta_kubernetes_pod_container_port_name', 'http'),
        ],
      },
    ],
  };
  const argv: [string, ...string[]] = [
    'prometheus',
    `--config.file=${await saved('prometheus.yaml', JSON.stringify(config))}`,
    `--storage.tsdb.path=${join(state, 'prometheus')}`,
    `--web.listen-address=${prometheus}`,
  ];
  await ask({ do: 'start', name: 'prometheus', argv, env: {} });
}

/** Returns the labels of each series that a query finds. */
export async function seriesOf(query: string): Promise<Record<string, string>[]> {
  const response = await fetch(`http://${prometheus}/api/v1/query?${String(new URLSearchParams({ query }))}`);
  if (!response.ok) throw new Error(`Prometheus refused ${query}: ${await response.text()}`);
  const { data } = (await response.json()) as { data: { result: { metric: Record<string, string> }[] } };
  return data.result.map(({ metric }) => metric);
}

/** Starts an OpenTelemetry Collector that logs every span, and returns its OTLP/HTTP address. */
export async function startCollector(): Promise<string> {
  const endpoint = `${gateway}:4318`;
  const config = {
    receivers: { otlp: { protocols: { http: { endpoint } } } },
    exporters: { debug: { verbosity: 'detailed' } },
    service: {
      pipelines: { traces: { receivers: ['otlp'], exporters: ['debug'] } },
      telemetry: { logs: { sampling: { enabled: false } }, metrics: { level: 'none' } },
    },
  };
  const argv: [string, ...string[]] = [
    join(addOns, 'otelcol'),
    `--config=${await saved('otelcol.yaml', JSON.stringify(config))}`,
  ];
  await ask({ do: 'start', name: 'otelcol', argv, env: {} });
  return `http://${endpoint}`;
}

export type LoggedSpan = Record<'service' | 'traceId' | 'parentId' | 'spanId' | 'name', string>;

export async function collectedSpans(): Promise<LoggedSpan[]> {
  const span = /Trace ID +: (\w+)\n +Parent ID +: (\w*)\n +ID +: (\w+)\n +Name +: (.*)/g;
  return (await readFile(join(logs, 'otelcol.log'), 'utf8')).split('ResourceSpans #').flatMap((resource) => {
    const service = /service\.name: Str\((.*)\)/.exec(resource)?.[1] ?? '';
    return [...resource.matchAll(span)].map(([, traceId = '', parentId = '', spanId = '', name = '']) => ({
      service,
      traceId,
      parentId,
      spanId,
      name,
    }));
  });
}

/** Starts KEDA's operator, which scales between zero and one. Its metrics server, for more than one, is left out. */
export async function startKeda(): Promise<void> {
  await run(['kubectl', 'apply', '--server-side', '-f', join(addOns, 'manifests/keda')]);
  await run(['kubectl', 'wait', '--for=condition=Established', 'crd', '--all']);
  const certificates = join(state, 'keda');
  await mkdir(certificates);
  const selfSigned = 'openssl req -x509 -newkey ed25519 -noenc -subj /CN=keda -keyout tls.key -out tls.crt';
  await run(['sh', '-ec', `${selfSigned}; cp tls.crt ca.crt`], { cwd: certificates });
  // It has to look up NATS' name, as a pod would.
  const resolver = await saved('resolv.conf', `nameserver ${gateway}\nsearch cluster.local\noptions ndots:5\n`);
  const withDns = ['-m', 'sh', '-ec', 'mount --bind "$0" /etc/resolv.conf; exec "$@"', resolver];
  const ports = ['metrics', 'health-probe', 'metrics-service'].map(
    (name, index) => `--${name}-bind-address=127.0.0.1:${9601 + index}`,
  );
  await ask({
    do: 'start',
    name: 'keda',
    argv: ['unshare', ...withDns, join(addOns, 'keda'), `--cert-dir=${certificates}`, ...ports],
    env: { WATCH_NAMESPACE: '', KEDA_CLUSTER_OBJECT_NAMESPACE: 'default' },
  });
}
