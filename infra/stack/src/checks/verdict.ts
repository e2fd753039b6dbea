import type { Finding } from '@spirula/api';

/** A mistake, which stops the stack. One that is not certain is only a warning. */
export interface Verdict extends Finding {
  unsure?: boolean;
}
