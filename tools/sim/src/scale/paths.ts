/** Inside the lab, where the services and the simulated site meet. */
export const cephSocket = '/lab/simulated-ceph.sock';
export const writesFile = '/lab/writes.jsonl';
