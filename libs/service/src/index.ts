export * from './announce.ts';
export * from './service.ts';
export * from './disruptions.ts';

export * from './operation-status.ts';
// ./settings and ./stopping are entries of their own, so that the services that need no Ceph do not load it.
