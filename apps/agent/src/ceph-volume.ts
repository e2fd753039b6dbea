import { attempt, CommandError } from '@spirula/runtime/exec';

/**
 * Runs ceph-volume with two changes. When a prepare fails, ceph-volume purges the OSD's id and zaps every volume
 * on the node that is tagged with that id, another cluster's included: that is switched off. And the OSD gets the
 * uuid that Spirula recorded beforehand, for which `raw prepare` has no flag.
 * If a release moves either function, this stops before ceph-volume has done anything.
 */
const launcher = `
import os, sys
from ceph_volume import main
from ceph_volume.devices.lvm import common
from ceph_volume.util import system

def replace(original, substitute):
    for name, module in list(sys.modules.items()):
        if name.startswith('ceph_volume'):
            for key, value in list(vars(module).items()):
                if value is original:
                    setattr(module, key, substitute)

replace(common.rollback_osd, lambda *args, **kwargs: None)
if 'SPIRULA_UUID' in os.environ:
    replace(system.generate_uuid, lambda: os.environ['SPIRULA_UUID'])
sys.argv[0] = 'ceph-volume'
main.Volume()
`;

/** Hides cephx keys, which ceph-volume prints among the commands that it runs. */
export function redact(text: string): string {
  return text.replaceAll(/(?<![A-Za-z0-9+])A[Qg][A-Za-z0-9+/]{36,}={0,2}/g, '[key]');
}

export async function cephVolume(args: string[], uuid?: string): Promise<void> {
  const env = { CEPH_VOLUME_SKIP_RESTORECON: '1', ...(uuid !== undefined && { SPIRULA_UUID: uuid }) };
  const { code, stdout, stderr } = await attempt(['python3', '-c', launcher, ...args], { env, timeoutMs: 1_800_000 });
  const output = redact(stdout + stderr);
  console.log(output);
  if (code !== 0)
    throw new CommandError(`ceph-volume ${args.slice(0, 2).join(' ')}`, { code, stdout: '', stderr: output });
}

/** ceph-volume ends by naming the command that failed. The reason is usually the last errno before that. */
export function causeIn(lines: string[]): string {
  const withErrno = lines.map((line) => /\(\d+\) [A-Z][\w /]+$/.exec(line)?.[0]).findLast(Boolean);
  const last = (lines.at(-1) ?? 'nothing')
    .replace(/^\s*-->\s*/, '')
    .trim()
    .slice(0, 120);
  return withErrno === undefined ? last : `${withErrno}; ${last}`;
}
