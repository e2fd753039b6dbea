// Builds the image of one app from its folder in dist/apps, and names it REPOSITORY/APP:VERSION.
import { join } from 'node:path';
import { readEnv } from '@spirula/runtime';
import { run } from '@spirula/runtime/exec';
import { z } from 'zod';
import { appInArguments, repository, stageOf, versionOf } from './apps.ts';
import { buildImage } from './buildah.ts';

const base = z.string().optional();
const { SPIRULA_REPOSITORY, ...bases } = readEnv({
  SPIRULA_REPOSITORY: z.string().default('localhost/spirula'),
  NODE_IMAGE: base,
  CEPH_IMAGE: base,
  RESTIC_IMAGE: base,
});
const app = appInArguments();
const name = `${SPIRULA_REPOSITORY}/${app}:${versionOf(app)}`;
await run(['buildah', 'tag', await buildImage(stageOf(app), join(repository, 'dist/apps', app), bases), name]);
console.log(name);
