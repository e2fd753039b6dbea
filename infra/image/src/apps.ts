import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { allServices } from '@spirula/api';
import { z } from 'zod';

export const repository = resolve(import.meta.dirname, '../../..');

/** The folders in apps. Each becomes an image. The image of the command is for the backup Job. */
export const allApps = [...allServices, 'agent', 'cli'];

const withoutCeph = new Set(['watcher', 'crypt-close', 'canary-controller', 'audit', 'credentials']);

/** The stages of the Dockerfile that are finished images. */
export type Stage = 'on-node' | 'on-ceph' | 'with-restic';

export function stageOf(app: string): Stage {
  if (app === 'cli') return 'with-restic';
  return withoutCeph.has(app) ? 'on-node' : 'on-ceph';
}

/** The folder under /opt/spirula that holds an app's main.mjs. */
export const folderOf = (app: string): string => (allServices.includes(app) ? `services/${app}` : app);

export function versionOf(app: string): string {
  const manifest = readFileSync(join(repository, 'apps', app, 'package.json'), 'utf8');
  return z.object({ version: z.string() }).parse(JSON.parse(manifest)).version;
}

/** Returns the app that a script was given as its argument. */
export function appInArguments(): string {
  const [app = ''] = process.argv.slice(2);
  if (!allApps.includes(app)) throw new Error(`Name one of these apps: ${allApps.join(', ')}.`);
  return app;
}
