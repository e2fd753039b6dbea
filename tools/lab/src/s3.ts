import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { gateway } from './addresses.ts';
import { ask, describe } from './control.ts';
import { state } from './paths.ts';
import { until } from './until.ts';

export const s3 = {
  url: `http://${gateway}:8333`,
  /** They open nothing outside the lab's own network. */
  keys: { AWS_ACCESS_KEY_ID: 'lab', AWS_SECRET_ACCESS_KEY: 'only-in-the-lab' },
};

/** Starts SeaweedFS as the process "s3", unless it runs. It must run inside a lab that has the backup tools. */
export async function startS3(): Promise<void> {
  if (!(await describe()).processes.some(({ name }) => name === 's3')) {
    const folder = join(state, 's3');
    const credentials = [{ accessKey: s3.keys.AWS_ACCESS_KEY_ID, secretKey: s3.keys.AWS_SECRET_ACCESS_KEY }];
    await mkdir(folder);
    await writeFile(
      `${folder}.json`,
      JSON.stringify({ identities: [{ name: 'lab', credentials, actions: ['Admin'] }] }),
    );
    const volumes = ['-volume.max=200', '-master.volumeSizeLimitMB=1024', '-volume.minFreeSpace=1GiB'];
    const flags = [`-dir=${folder}`, `-ip=${gateway}`, ...volumes, '-s3', `-s3.config=${folder}.json`];
    await ask({ do: 'start', name: 's3', argv: ['weed', 'server', ...flags], env: {} });
  }
  await until('the S3 server', async () => (await fetch(s3.url)).status === 403);
}
