import type { BootCache } from '@spirula/ceph-access';
import type { ScopeContext } from '@spirula/osd-workloads';
import type { Setbacks } from '@spirula/waves';

/** What each of the provisioner's controllers is given. */
export interface Provisioner extends ScopeContext {
  boots: BootCache;
  setbacks: Setbacks;
}
