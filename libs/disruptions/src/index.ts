export * from './evictions.ts';
export * from './reservations.ts';
// ./stopping is an entry of its own, so that a service that needs no Ceph does not load it.
