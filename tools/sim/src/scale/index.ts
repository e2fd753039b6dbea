export { serviceFlags, SimulatedSite } from './site.ts';
export { recordedWrites, type Write } from './writes.ts';
