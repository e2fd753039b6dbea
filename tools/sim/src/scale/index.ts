export { crushMapOf } from './encoded-map.ts';
export type { LargePgs } from './large-pgs.ts';
export { serviceFlags, SimulatedSite } from './site.ts';
export { writesSince } from './writes.ts';
