import type { ScopeContext } from '@spirula/osd-workloads';
import type { Setbacks } from '@spirula/waves';

/** What each of the migrator's controllers is given. */
export interface Migrator extends ScopeContext {
  setbacks: Setbacks;
}
