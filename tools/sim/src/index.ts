export { describeFailure, type Failure, search } from './search.ts';
