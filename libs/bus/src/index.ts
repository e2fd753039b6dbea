export { Bus } from './bus.ts';
export {
  type EventData,
  Figures,
  isChange,
  isDetail,
  Key,
  keyText,
  noCluster,
  Route,
  type Service,
  services,
  ShadowCase,
  SpirulaEvent,
  type Tally,
  type Track,
  typePrefix,
} from './catalogue.ts';
export { busUsers } from './permissions.ts';
export { leaseMs, routeLifeMs } from './topology.ts';
export type { Outcome } from './worker.ts';
export { asyncApi } from './asyncapi.ts';
