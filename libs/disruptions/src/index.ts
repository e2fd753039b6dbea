export * from './evictions.ts';
export * from './reservations.ts';
// ./stopping is a separate entry point, so that a service that needs no Ceph does not load the Ceph library.
