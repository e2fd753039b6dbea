export { Bus } from './bus.ts';
export { type EventData, Key, keyText, noCluster, type Service, SpirulaEvent, typePrefix } from './catalogue.ts';
export type { Outcome } from './worker.ts';
