import { cluster, now } from '@spirula/api/fixtures';
import type { ViewModel } from '../src/ui/view-model.ts';

export const emptyModel: ViewModel = {
  now: now.getTime(),
  cluster: cluster(),
  nodes: [],
  swapNodes: [],
  operations: [],
  fences: [],
  services: [],
  claims: [],
  rooks: [],
  canaries: [],
  history: new Map(),
  trail: [],
  problems: [],
};
