import { aboutOperation, decider } from '@spirula/service';
import { decide } from './decide.ts';

export const deciders = {
  close: decider({ name: 'close', decide, about: ({ operation }) => aboutOperation(operation) }),
};
