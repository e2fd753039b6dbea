import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cp, mkdir, readdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { run } from '@spirula/runtime/exec';
import { z } from 'zod';
import { cache, inside } from '../paths.ts';
import { type Bootstrapper, bootstrap, bootstrapper, reefSuite, suite } from './debian.ts';
import { guestDisk, reefImage } from './guest-disk.ts';
import { kubernetes, kubernetesVersion } from './kubernetes.ts';
import { layerOf, packLayer } from './oci.ts';
import { part } from './part.ts';
import { quickLuksLayer } from './quick-luks.ts';
import { rookCephLayer, rookImages } from './rook.ts';

const imagePackages = ['ceph-osd', 'ceph-volume', 'cryptsetup-bin', 'lvm2', 'udev'];
const rootPackages = [
  ...imagePackages,
  ...'ceph-mon ceph-mgr nats-server etcd-server containerd crun containernetworking-plugins'.split(' '),
  ...'iproute2 nftables iptables kmod procps user-mode-linux busybox-static e2fsprogs fdisk mdadm'.split(' '),
  // buildah looks for netavark even when a build has no network of its own.
  'buildah',
  'netavark',
];

export const Parts = z.object({ root: z.string(), guest: z.string(), reef: z.string().optional() });
export type Parts = z.infer<typeof Parts>;

/**
 * Builds whatever the cache lacks. With `reef`, also Ceph 18's daemons and image. `rook` is the folder with Rook's and
 * Ceph-CSI's programs, of which the guests then have images.
 */
export async function buildParts({ reef = false, rook }: { reef?: boolean; rook?: string } = {}): Promise<Parts> {
  await using _lock = await lockCache();
  const debian = await bootstrapper();
  const [root, cephLayer, nodeLayer] = await Promise.all([
    rootTree(debian),
    rook === undefined ? osdLayer(debian) : rookCephLayer(debian, imagePackages),
    nodejsLayer(debian),
  ]);
  const node = { layers: [await layerOf(nodeLayer)] };
  if (rook !== undefined) {
    const { ceph, others } = await rookImages(rook, cephLayer);
    return { root, guest: await guestDisk(root, { ceph, node }, others) };
  }
  const old = reef ? await reefParts(debian) : undefined;
  const others = old === undefined ? undefined : { [reefImage]: { layers: [await layerOf(join(old, 'layer.tar'))] } };
  const layers = [await layerOf(cephLayer), await layerOf(await quickLuksLayer())];
  const guest = await guestDisk(root, { ceph: { layers }, node }, others);
  return { root, guest, reef: old && join(old, 'root') };
}

async function osdLayer(debian: Bootstrapper): Promise<string> {
  const folder = await part('ceph-image', 'the Ceph image', [suite, imagePackages], (target) =>
    bootstrap(debian, imagePackages, join(target, 'layer.tar')),
  );
  return join(folder, 'layer.tar');
}

/** Like Node's official slim image, this is a bare Debian with /usr/local/bin/node. It has no npm. */
async function nodejsLayer(debian: Bootstrapper): Promise<string> {
  const folder = await part('node-image', 'the Node image', [suite, process.version], async (target) => {
    const tree = join(target, 'tree');
    await bootstrap(debian, ['libstdc++6'], tree);
    await cp(process.execPath, join(tree, 'usr/local/bin/node'));
    await packLayer(tree, join(target, 'layer.tar'));
    await rm(tree, { recursive: true });
  });
  return join(folder, 'layer.tar');
}

function reefParts(debian: Bootstrapper): Promise<string> {
  const daemons = ['ceph-base', 'ceph-mon', 'ceph-mgr'];
  return part('reef', 'Ceph 18', [reefSuite, imagePackages, daemons], async (folder) => {
    await bootstrap(debian, imagePackages, join(folder, 'layer.tar'), { from: reefSuite });
    await bootstrap(debian, daemons, join(folder, 'root'), { from: reefSuite });
    await mkdir(join(folder, 'root', inside.state));
  });
}

/** The system that both the control plane and the guests run on. */
async function rootTree(debian: Bootstrapper): Promise<string> {
  const programs = await kubernetes();
  const recipe = [suite, rootPackages, programs, process.version, firstProcess, buildahStorage];
  return part('root', 'the Debian system with Ceph, NATS and etcd', recipe, async (root) => {
    await bootstrap(debian, rootPackages, root);
    await cp(programs, join(root, 'usr/local/bin'), { recursive: true });
    await cp(process.execPath, join(root, 'usr/local/bin/node'));
    for (const folder of [...Object.values(inside), '/share', '/dev/net', '/var/lib/containers']) {
      await mkdir(join(root, folder), { recursive: true });
    }
    await writeFile(join(root, 'dev/net/tun'), '');
    await writeFile(join(root, 'etc/containers/storage.conf'), buildahStorage);
    await writeFile(join(root, 'init'), firstProcess, { mode: 0o755 });
    await cp(join(root, 'usr/lib/uml/modules'), join(root, 'usr/lib/modules'), {
      recursive: true,
      verbatimSymlinks: true,
    });
    for (const kernel of await readdir(join(root, 'usr/lib/modules'))) await run(['chroot', root, 'depmod', kernel]);
  });
}

// buildah finds the bases of Spirula's images among the built parts.
const buildahStorage = `[storage]
driver = "overlay"
runroot = "/run/containers/storage"
graphroot = "/var/lib/containers/storage"
options.additionalimagestores = ["${inside.parts}/containers"]
`;

// The rest of the boot comes from the checkout, so changing it needs no rebuild.
const firstProcess = `#!/bin/sh
mount -t proc proc /proc
mount -t hostfs none /share -o hostfs=${inside.state}/share
exec bash /share/init.sh
`;

/** Keeps two checkouts from building the same part at once. The kernel drops the lock if this process dies. */
export async function lockCache(): Promise<AsyncDisposable> {
  await mkdir(cache, { recursive: true });
  const holder = spawn('flock', [join(cache, 'build.lock'), 'cat'], { stdio: ['pipe', 'pipe', 'inherit'] });
  holder.stdin.write('\n');
  await once(holder.stdout, 'data');
  return {
    async [Symbol.asyncDispose](): Promise<void> {
      holder.stdin.end();
      await once(holder, 'exit');
    },
  };
}

/** The suite moves, so the versions are read from what was built. */
export async function versions({ root }: Parts): Promise<string> {
  const packages = ['ceph-osd', 'nats-server', 'etcd-server', 'containerd', 'user-mode-linux'];
  const listed = await run([
    'chroot',
    root,
    'dpkg-query',
    '-Wf',
    '${Package} ${source:Upstream-Version}\n',
    ...packages,
  ]);
  return [`kubernetes ${kubernetesVersion}`, ...listed.trim().split('\n')].join(', ');
}
