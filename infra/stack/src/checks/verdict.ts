import type { Finding } from '@spirula/api';

/** A mistake, for which the stack is refused. If `unsure` is set, the mistake is not certain and is only a warning. */
export interface Verdict extends Finding {
  unsure?: boolean;
}
