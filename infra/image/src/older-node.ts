// What the packed command needs on Node 20 and 22, where admins' laptops often are.
import 'core-js/stable/iterator/index.js';
import 'core-js/stable/map/group-by.js';
import 'core-js/stable/object/group-by.js';
import 'core-js/stable/promise/with-resolvers.js';
import 'core-js/stable/set/index.js';
import { Interface } from 'node:readline/promises';
import workers from 'node:worker_threads';

// The HTTP client marks its objects for worker threads, of which the command has none.
workers.markAsUncloneable ??= (): void => {};

Interface.prototype[Symbol.dispose] ??= function (this: Interface): void {
  this.close();
};
