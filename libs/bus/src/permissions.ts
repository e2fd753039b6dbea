import { consumerName, type Service, services, shadowSubject, tracks } from './catalogue.ts';
import { buckets, eventStream, workStream } from './topology.ts';

export interface Permissions {
  publish: string[];
  subscribe: string[];
}

/** Each NATS user has its own inbox prefix, so that no user can read the replies to another. */
export const inboxOf = (user: string): string => `_INBOX.${user}`;

const api = '$JS.API';
const reads = (bucket: string): string => `${api}.STREAM.MSG.GET.KV_${bucket}`;

/** The subjects that every process of a service publishes to, to take locks, read canary routes and report figures. */
const common = (service: string): string[] => [
  `$KV.${buckets.locks}.${service}.>`,
  `$KV.${buckets.figures}.${service}.>`,
  reads(buckets.locks),
  reads(buckets.routes),
];

function worker(service: Service): string[] {
  const consumes = tracks.flatMap((track) => {
    const consumer = `${workStream}.${consumerName(service, track)}`;
    return [
      `${api}.CONSUMER.INFO.${consumer}`,
      `${api}.CONSUMER.MSG.NEXT.${consumer}`,
      // Newer NATS servers put a domain and an account before the stream's name in the subject of an acknowledgement.
      `$JS.ACK.${consumer}.>`,
      `$JS.ACK.*.*.${consumer}.>`,
    ];
  });
  return [...common(service), ...consumes, `spirula.work.${service}.>`, 'spirula.events.>', shadowSubject(service)];
}

const more: Partial<Record<Service, string[]>> = {
  'health-monitor': ['provisioner', 'remover', 'rook-migrator', 'maintainer'].map(
    (service) => `spirula.work.${service}.stable.>`,
  ),
  // The canary controller writes the routes of canaries, and reads their figures and backlogs.
  'canary-controller': [
    `$KV.${buckets.routes}.*`,
    `${api}.STREAM.INFO.KV_${buckets.figures}`,
    reads(buckets.figures),
    `${api}.CONSUMER.INFO.${workStream}.*`,
  ],
};

const watcher = [
  ...common('watcher'),
  'spirula.work.*.stable.>',
  'spirula.events.*.change.*',
  ...[workStream, eventStream, ...Object.values(buckets).map((bucket) => `KV_${bucket}`)].flatMap((stream) =>
    ['INFO', 'CREATE', 'UPDATE'].map((verb) => `${api}.STREAM.${verb}.${stream}`),
  ),
  `${api}.STREAM.PURGE.${workStream}`,
  `${api}.CONSUMER.CREATE.${workStream}.>`,
  `${api}.CONSUMER.DURABLE.CREATE.${workStream}.*`,
  `${api}.CONSUMER.INFO.${workStream}.*`,
];

const tap = [
  `${api}.STREAM.INFO.${eventStream}`,
  `${api}.CONSUMER.CREATE.${eventStream}`,
  ...['CREATE', 'INFO', 'MSG.NEXT', 'DELETE'].map((verb) => `${api}.CONSUMER.${verb}.${eventStream}.>`),
];

/** Every user may also publish to $JS.API.INFO, because clients ask whether JetStream is there before they use it. */
function user(name: string, publish: string[], subscribe: string[] = []): [string, Permissions] {
  return [name, { publish: [`${api}.INFO`, ...publish], subscribe: [`${inboxOf(name)}.>`, ...subscribe] }];
}

/** What each NATS user may do, by its name. The chart's NATS is configured from this. */
export const busUsers: Record<string, Permissions> = Object.fromEntries([
  user('watcher', watcher),
  ...services.map((service) => user(service, [...worker(service), ...(more[service] ?? [])])),
  user('shadow', [`$KV.${buckets.figures}.*.*.shadow.*`], [shadowSubject('*')]),
  user('audit', tap),
  user('tap', tap, ['spirula.events.>']),
]);
