import { parseLsblk, planNode } from '@spirula/disks';
import { readSettings } from '@spirula/storage-spec';
import { median } from './median.ts';

const disksPerNode = 20;
const runs = 7;

/** A system disk, one NVMe for databases, and 18 spinning disks. */
function lsblkOf(node: number): object {
  const disk = (name: string, index: number, more: object): object => {
    const serial = `S${node}X${index}`;
    return {
      name,
      kname: name,
      type: 'disk',
      serial,
      wwn: `0x5000c500${node}${index}`,
      model: 'ST8000NM',
      tran: 'sata',
      ...more,
    };
  };
  const spinning = Array.from({ length: disksPerNode - 2 }, (_, index) =>
    disk(`sd${String.fromCodePoint(98 + index)}`, index + 2, { size: 8e12, rota: true }),
  );
  const system = disk('sda', 0, {
    size: 5e11,
    pttype: 'gpt',
    children: [{ name: 'sda1', type: 'part', size: 5e11, fstype: 'ext4', mountpoint: '/' }],
  });
  return { blockdevices: [system, disk('nvme0n1', 1, { size: 4e12, rota: false }), ...spinning] };
}

/** Times everything from the parsed files to the plan: reading the spec, reading each node's disks, and planning them. */
function timeFor(count: number): number {
  const names = Array.from({ length: count }, (_, index) => `node-${index}`);
  const nodes = names.map((name) => ({
    name,
    devicePathFilter: '^/dev/disk/by-id/ata-ST8000.*',
    config: { metadataDevice: 'nvme0n1' },
  }));
  const outputs = names.map((_, index) => lsblkOf(index));

  const started = performance.now();
  const settings = readSettings({ storage: { config: { encryptedDevice: 'true' }, nodes } });
  let osds = 0;
  for (const [index, name] of names.entries()) {
    const host = {
      name,
      labels: { 'topology.rook.io/rack': `r${index % 40}` },
      ready: true,
      cordoned: false,
      taints: [],
    };
    for (const { create } of planNode(settings, host, parseLsblk(outputs[index])).disks) osds += create?.count ?? 0;
  }
  const ms = performance.now() - started;
  if (osds !== count * (disksPerNode - 2))
    throw new Error(`The plan for ${count} nodes has ${osds} OSDs, which is wrong`);
  return ms;
}

export function measure(): Promise<Record<string, number>> {
  const coldMs = timeFor(500);
  const pairs = Array.from({ length: runs }, () => ({ small: timeFor(500), large: timeFor(5000) }));
  const [ms, tenfoldMs] = [median(pairs.map(({ small }) => small)), median(pairs.map(({ large }) => large))];
  return Promise.resolve({
    ms: Math.round(ms),
    coldMs: Math.round(coldMs),
    tenfoldMs: Math.round(tenfoldMs),
    growth: Number((tenfoldMs / ms).toFixed(2)),
    runs,
  });
}
