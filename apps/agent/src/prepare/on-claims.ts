import { writeFile } from 'node:fs/promises';
import { agentPaths, type ClaimRole, ClaimTask } from '@spirula/api';
import { run } from '@spirula/runtime/exec';
import { cephVolume } from '../ceph-volume.ts';
import { claimDevice, openClaim } from '../claims.ts';
import { erase } from '../erase.ts';
import { claimKeys, newLuksKey, unstretched } from '../luks.ts';
import { closeCrypt } from '../mappings.ts';
import { setUpTools } from '../setup.ts';
import { Vault } from '../vault.ts';
import { classFlag, idFlag, runAttempt } from './attempt.ts';
import { requireFree } from './free.ts';

const flags: Record<ClaimRole, string> = { data: '--data', metadata: '--block.db', wal: '--block.wal' };

/** Makes one OSD on this pod's claims. The outcome is the pod's termination message. */
export async function main(): Promise<void> {
  const task = ClaimTask.parse(JSON.parse(process.env.SPIRULA_TASK ?? 'null'));
  await setUpTools();
  const claims = await Promise.all(task.roles.map(async (role) => ({ role, path: await claimDevice(role) })));
  const undoAll = async (uuids: string[]): Promise<void> => {
    for (const { path } of claims) await erase({ path, type: 'disk' }, uuids);
  };

  const outcome = await runAttempt({
    paths: () => claims.map(({ path }) => path),
    async check() {
      await undoAll(task.undo);
      for (const { path } of claims) await requireFree(path);
    },
    async write() {
      const args = ['raw', 'prepare', '--bluestore', ...classFlag(task.deviceClass), ...idFlag(task.keptId)];
      const key = task.encrypted ? await keyFor(task) : undefined;
      for (const { role, path } of claims) {
        // ceph-volume's --dmcrypt would copy the key to the monitors, and its header would not name the OSD.
        const format = ['luksFormat', '--batch-mode', ...unstretched, '--uuid', task.uuid, '--key-file=-', path];
        if (key !== undefined) await run(['cryptsetup', ...format], { input: key });
        args.push(flags[role], key === undefined ? path : await openClaim(path, task.uuid, role, async () => [key]));
      }
      await cephVolume(args, task.uuid);
      // An open dm-crypt mapping would keep the volume from moving to the node on which the OSD will run.
      await closeCrypt({ uuid: task.uuid });
    },
    undo: () => undoAll([task.uuid]),
  });
  await writeFile(agentPaths.lastWords, JSON.stringify(outcome));
}

/**
 * Returns the claims' LUKS key. A key that Vault already has is never replaced, since some volume may still need it.
 */
async function keyFor({ vaultKey }: ClaimTask): Promise<string> {
  if (vaultKey !== undefined) {
    const vault = Vault.fromEnvironment();
    if (!(await vault.read(vaultKey))) await vault.write(vaultKey, { [vaultKey]: newLuksKey() });
  }
  const [key] = await claimKeys(vaultKey);
  if (!key) throw new Error("The Secret with this claim's LUKS key is empty");
  return key;
}
