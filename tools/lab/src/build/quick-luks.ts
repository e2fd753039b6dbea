import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { packLayer } from './oci.ts';
import { part } from './part.ts';

const wrapper = `#!/bin/sh
case " $* " in
  *" luksFormat "*) set -- --pbkdf=pbkdf2 --pbkdf-force-iterations=1000 "$@" ;;
esac
exec /usr/sbin/cryptsetup "$@"
`;

/**
 * A layer for the Ceph image, with which cryptsetup does not stretch the key of a new LUKS header. Stretching takes
 * seconds by design, at the format and at every open, which is about half of a guest's work for an encrypted OSD.
 */
export async function quickLuksLayer(): Promise<string> {
  const folder = await part('quick-luks', "the Ceph image's cryptsetup", wrapper, async (target) => {
    await mkdir(join(target, 'tree/usr/local/bin'), { recursive: true });
    await writeFile(join(target, 'tree/usr/local/bin/cryptsetup'), wrapper, { mode: 0o755 });
    await packLayer(join(target, 'tree'), join(target, 'layer.tar'));
  });
  return join(folder, 'layer.tar');
}
