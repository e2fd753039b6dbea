export { type Connection, Connections } from './connections.ts';
export { Keyring } from './keyring.ts';
