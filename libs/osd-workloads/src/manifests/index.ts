// This entry point is for the command, which compares settings and loads nothing that reaches Ceph or the bus.
export { settingsHashesFor } from './osd.ts';
export { changedSettings, recordedHashesOf } from './settings-hashes.ts';
