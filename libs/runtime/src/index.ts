export { readEnv } from './config.ts';
export { messageOf } from './errors.ts';
export { type Logger, type Process, runProcess, version } from './process.ts';
export { breather, pause } from './time.ts';
