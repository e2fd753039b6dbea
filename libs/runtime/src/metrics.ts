import { Gauge, register } from 'prom-client';
import { type Process, version } from './process.ts';

/** Serves every metric of this process at /metrics, beside the probes. */
export function serveMetrics(host: Process, service: string, track: string): void {
  // The label is called "component", because Prometheus adds a label "service" of its own.
  register.setDefaultLabels({ component: service, track });
  new Gauge({ name: 'spirula_build_info', help: 'Always 1.', labelNames: ['version'] }).set({ version }, 1);
  new Gauge({
    name: 'process_resident_memory_bytes',
    help: 'Resident memory.',
    collect(): void {
      this.set(process.memoryUsage.rss());
    },
  });
  host.serve('/metrics', register.contentType, () => register.metrics());
}
