import type { Rbd } from './rbd.ts';
import type { Restic } from './restic.ts';

export interface Tools {
  restic: Restic;
  rbd: Rbd;
  warn: (message: string) => void;
}
