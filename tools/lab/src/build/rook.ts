import { existsSync } from 'node:fs';
import { copyFile, mkdir, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { run } from '@spirula/runtime/exec';
import { type Bootstrapper, bootstrap, suite } from './debian.ts';
import { type Image, layerOf, packLayer } from './oci.ts';
import { part } from './part.ts';

/** The variable that names the folder with Rook's and Ceph-CSI's programs and manifests. */
export const rookVariable = 'SPIRULA_ROOK';

/** The image of each program in that folder. The program is the image's entrypoint, as in its makers' image. */
export const programImages = {
  rook: 'lab.local/rook:1',
  cephcsi: 'lab.local/cephcsi:1',
  'csi-provisioner': 'lab.local/csi-provisioner:1',
  'csi-attacher': 'lab.local/csi-attacher:1',
  'csi-node-driver-registrar': 'lab.local/csi-node-driver-registrar:1',
};

export const manifestFiles = {
  rook: ['crds', 'common', 'operator', 'csi-operator', 'networkpolicy', 'osd-purge'],
  'ceph-csi': [
    'csi-nodeplugin-rbac',
    'csi-provisioner-rbac',
    'csi-rbdplugin',
    'csi-rbdplugin-provisioner',
    'csidriver',
  ],
} as const;

/** The folder that the variable names, once it is seen to be complete. */
export function rookFolder(): string {
  const folder = process.env[rookVariable];
  const help = 'docs/contributing/lab.md lists what that folder holds.';
  if (!folder) throw new Error(`Set ${rookVariable} to the folder with Rook's and Ceph-CSI's programs. ${help}`);
  const manifests = Object.entries(manifestFiles).flatMap(([owner, names]) =>
    names.map((name) => `manifests/${owner}/${name}.yaml`),
  );
  const missing = [...Object.keys(programImages), ...manifests, 'charts/rook-ceph/Chart.yaml'].filter(
    (file) => !existsSync(join(folder, file)),
  );
  if (missing.length > 0) throw new Error(`${rookVariable} is ${folder}, which lacks ${missing.join(', ')}. ${help}`);
  return resolve(folder);
}

const libraries = '/usr/lib/x86_64-linux-gnu';

/** Debian's packages differ from Ceph's own image in ways that Rook notices. This script runs in the new system. */
const asInCephsImage = [
  // Rook's log collector edits this file.
  'cp /etc/logrotate.d/ceph-common /etc/logrotate.d/ceph',
  // Rook's crash collector has the id of the user ceph written in, and its operator runs as the user 2016.
  'groupmod --gid 167 ceph; usermod --uid 167 ceph; chown -R ceph:ceph /var/lib/ceph /var/log/ceph',
  'useradd --uid 2016 rook',
  // Debian's osd_class_dir is a relative path. CEPH_LIB replaces it, but names one folder for every kind of plugin.
  `ln -s ${libraries}/rados-classes/* ${libraries}/ceph/erasure-code/* ${libraries}/ceph/`,
].join('\n');

/** The layer of a Ceph image that can also run Rook's monitors, managers and gateways, and Ceph-CSI. */
export async function rookCephLayer(debian: Bootstrapper, osdPackages: string[]): Promise<string> {
  const packages = [
    ...osdPackages,
    ...'ceph-mon ceph-mgr radosgw curl libcephfs2 e2fsprogs kmod logrotate psmisc'.split(' '),
  ];
  const folder = await part('rook-ceph-image', 'the Ceph image for Rook', [suite, packages, asInCephsImage], (target) =>
    bootstrap(debian, packages, join(target, 'layer.tar'), { script: asInCephsImage }),
  );
  return join(folder, 'layer.tar');
}

/** The Ceph image and the image of each program, which is one layer on top of it. */
export async function rookImages(
  programs: string,
  cephLayer: string,
): Promise<{ ceph: Image; others: Record<string, Image> }> {
  const ceph: Image = { layers: [await layerOf(cephLayer)], env: [`CEPH_LIB=${libraries}/ceph`] };
  const others: Record<string, Image> = {};
  for (const [program, name] of Object.entries(programImages)) {
    const { digest } = await layerOf(join(programs, program));
    const folder = await part(program, `the layer with ${program}`, digest, async (target) => {
      await mkdir(join(target, 'tree/usr/local/bin'), { recursive: true });
      await copyFile(join(programs, program), join(target, 'tree/usr/local/bin', program));
      await run(['chmod', '-R', 'a+rX', join(target, 'tree')]);
      await packLayer(join(target, 'tree'), join(target, 'layer.tar'));
      await rm(join(target, 'tree'), { recursive: true });
    });
    const layers = [...ceph.layers, await layerOf(join(folder, 'layer.tar'))];
    others[name] = { ...ceph, layers, entrypoint: `/usr/local/bin/${program}` };
  }
  return { ceph, others };
}
