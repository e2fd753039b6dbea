import { imageSpec, type RbdImage } from '@spirula/ceph';
import { monitor, runOnNode } from '@spirula/lab';
import { run } from '@spirula/runtime/exec';
import { shell } from './disks.ts';
import { adminKey } from './world.ts';

// What Ceph-CSI would do on a node, which does not run in the lab.

export interface Mapped {
  node: string;
  id: string;
}

/** Replaces the rules of one nftables table in the lab's own network. */
export function setRules(table: string, hook = '', rule = ''): Promise<string> {
  const rules = rule === '' ? '' : `table ip ${table} {\n chain input {\n ${hook}\n ${rule}\n }\n}\n`;
  return run(['nft', '-f', '-'], { input: `table ip ${table}\ndelete table ip ${table}\n${rules}` });
}

/**
 * Maps an image with a kernel client of its own, whose connection to the monitor is masqueraded as `seenAs`. A client
 * takes the address that the monitor sees for its own, and gives it to the OSDs, as it does behind kube-proxy.
 */
export async function mapImage(node: string, image: RbdImage, seenAs: string): Promise<Mapped> {
  const from = `10.77.0.${10 + Number(node.slice(1))}`;
  const options = `name=admin,secret=${adminKey},ms_mode=crc,noshare${image.namespace && `,_pool_ns=${image.namespace}`}`;
  await runOnNode(node, ['modprobe', 'rbd']);
  await setRules('masked', 'type nat hook input priority 100', `ip saddr ${from} tcp dport 3300 snat to ${seenAs}`);
  const request = `${monitor} ${options} ${image.pool} ${image.name} -`;
  await shell(node, 'echo "$1" > /sys/bus/rbd/add_single_major', request).finally(() => setRules('masked'));
  const path = await shell(node, 'grep -lx "$1" /sys/bus/rbd/devices/*/name', image.name);
  const id = /devices\/(\d+)\//.exec(path)?.[1];
  if (id === undefined) throw new Error(`${imageSpec(image)} is not mapped on ${node}`);
  return { node, id };
}

export const canWrite = ({ node, id }: Mapped, word: string): Promise<boolean> =>
  shell(node, 'echo "$1" | dd of="/dev/rbd$2" bs=4096 conv=sync,nocreat oflag=direct', word, id).then(
    () => true,
    () => false,
  );
