export { placementAfter } from '../models/ceph-commands.ts';
