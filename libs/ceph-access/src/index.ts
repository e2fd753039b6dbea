export { type Connection, Connections } from './connections.ts';
export { Keyring } from './keyring.ts';
export { BootCache } from './boots.ts';
