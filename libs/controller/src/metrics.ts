import { Counter, Histogram } from 'prom-client';

/** The Prometheus metrics of every service that takes hints. */
export const metrics = {
  passes: new Counter({
    name: 'spirula_passes_total',
    help: 'Looks at a key, by its kind and whether they failed.',
    labelNames: ['kind', 'result'],
  }),
  seconds: new Histogram({
    name: 'spirula_pass_duration_seconds',
    help: 'How long a look at a key took.',
    labelNames: ['kind'],
    buckets: [0.01, 0.05, 0.25, 1, 5, 30],
  }),
  parked: new Counter({ name: 'spirula_parked_total', help: 'Failures of keys that are parked.' }),
  acts: new Counter({
    name: 'spirula_acts_total',
    help: 'Writes to Kubernetes, apart from status, and commands to Ceph.',
    labelNames: ['on', 'result'],
  }),
  dropped: new Counter({ name: 'spirula_events_dropped_total', help: 'Events that were lost while NATS was away.' }),
};
