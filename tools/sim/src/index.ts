export { guards, searchWithout } from './guards.ts';
export { describeFailure, type Failure, search } from './search.ts';
