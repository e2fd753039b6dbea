export { type Checkpoint, checkpointFile, type Entry, logFile, parseRecord } from './format.ts';
export { linesOf } from './lines.ts';
export { readSegments } from './segments.ts';
export { type Verdict, verifyLog } from './verify.ts';
export { AuditLog, readCheckpoint } from './writer.ts';
