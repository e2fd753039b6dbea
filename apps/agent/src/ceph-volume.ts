import { attempt, CommandError } from '@spirula/runtime/exec';
import { safeguards } from './safeguards.ts';

export { causeIn } from './cause.ts';

const launcher = `${safeguards}
sys.argv[0] = 'ceph-volume'
main.Volume()
`;

/** Hides cephx keys, which ceph-volume prints among the commands that it runs. */
export function redact(text: string): string {
  return text.replaceAll(/(?<![A-Za-z0-9+])A[Qg][A-Za-z0-9+/]{36,}={0,2}/g, '[key]');
}

/**
 * Runs ceph-volume, which can write only to the devices in `args` and `also`. `uuid` is the OSD uuid that `raw prepare` must use.
 */
export async function cephVolume(args: string[], uuid?: string, also: string[] = []): Promise<void> {
  const env = {
    CEPH_VOLUME_SKIP_RESTORECON: '1',
    SPIRULA_DEVICES: also.join(' '),
    ...(uuid !== undefined && { SPIRULA_UUID: uuid }),
  };
  const { code, stdout, stderr } = await attempt(['python3', '-c', launcher, ...args], { env, timeoutMs: 1_800_000 });
  const output = redact(stdout + stderr);
  console.log(output);
  if (code !== 0)
    throw new CommandError(`ceph-volume ${args.slice(0, 2).join(' ')}`, { code, stdout: '', stderr: output });
}
