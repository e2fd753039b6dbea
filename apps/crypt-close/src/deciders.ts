import { aboutOperation, decider } from '@spirula/controller';
import { decide } from './decide.ts';

export const deciders = {
  close: decider({ name: 'close', decide, about: ({ operation }) => aboutOperation(operation) }),
};
