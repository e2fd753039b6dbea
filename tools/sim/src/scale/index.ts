export { serviceFlags, SimulatedSite } from './site.ts';
export { writesSince } from './writes.ts';
