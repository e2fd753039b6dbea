import { reconciling, stalled, type ReconcileStatus } from '@spirula/api';
import type { Boot, OsdMap } from './replies.ts';
import { compareVersions, knowsNewCipher, majorOf, releaseOf, supportedMajors, type Version } from './version.ts';

/** A Ceph upgrade may skip one major release, and no more. */
const longestJump = 2;

export interface UpgradeFacts {
  image: string;
  target: Version;
  /** The Ceph versions that this OsdCluster's own OSDs last ran. */
  osds: Version[];
  mon: Version[];
  mgr: Version[];
  requiredRelease?: string;
  allowUnsupported: boolean;
  /** Whether Rook runs the monitors, and has not been told to keep the old cephx cipher. */
  cipherUnpinned: boolean;
}

const text = (version: Version): string => version.join('.');

/** Returns why the OSDs may not move to an image yet, or undefined if they may. */
export function judgeUpgrade(facts: UpgradeFacts): ReconcileStatus | undefined {
  const { image, target, allowUnsupported } = facts;
  const osds = facts.osds.toSorted(compareVersions);
  const [oldest = target, newest = target] = [osds[0], osds.at(-1)];
  const required = majorOf(facts.requiredRelease ?? '') ?? oldest[0];
  const has = `${image} has Ceph ${text(target)}`;
  const restore = 'Restore the image. No OSD is restarted meanwhile.';
  const insist = `${restore} To go ahead regardless, set spec.policy.allowUnsupported.`;

  if (target[0] < Math.max(newest[0], required)) {
    const floor =
      target[0] < newest[0] ? `OSDs have run ${text(newest)}` : `the cluster requires ${facts.requiredRelease}`;
    return stalled('DowngradeRefused', `${has}, but ${floor}. Ceph cannot be downgraded.`, restore);
  }
  if (compareVersions(target, newest) < 0 && !allowUnsupported)
    return stalled('DowngradeRefused', `${has}, but OSDs have run ${text(newest)}.`, insist);
  const from = Math.min(oldest[0], required);
  if (target[0] - from > longestJump) {
    const message = `${has}, which is more than ${longestJump} releases after ${releaseOf(from) ?? from}.`;
    return stalled('UnsupportedJump', message, `Upgrade to Ceph ${from + longestJump} first.`);
  }
  const known = target[0] >= supportedMajors.oldest && target[0] <= supportedMajors.newest;
  if (!known && target[0] !== oldest[0] && !allowUnsupported) {
    const message = `${has}, and Spirula knows ${supportedMajors.oldest} to ${supportedMajors.newest}.`;
    return stalled('UnsupportedRelease', message, insist);
  }

  const behind = (versions: Version[]): boolean =>
    versions.length === 0 || versions.some((one) => compareVersions(one, target) < 0);
  const lagging = behind(facts.mon) ? 'monitors' : behind(facts.mgr) ? 'managers' : undefined;
  if (lagging === undefined || compareVersions(target, oldest) <= 0) return undefined;
  const message = `${has}, which the ${lagging} do not run yet.`;
  // This hazard is reported only while the monitors or managers lag. Once they run the new version, holding the OSDs
  // back would only keep the OSDs locked out for longer.
  if (facts.cipherUnpinned && knowsNewCipher(target) && !osds.every(knowsNewCipher)) {
    return stalled(
      'CipherHazard',
      `${message} After upgrading them Rook switches to a cipher that OSDs on ${text(oldest)} do not know.`,
      "Set security.cephx.daemon.keyType to aes in the CephCluster's spec now, and remove it when this update is done.",
    );
  }
  return reconciling('WaitingForMonitors', message, 'The OSDs follow when they do.');
}

/**
 * Returns the release for `ceph osd require-osd-release`, if every OSD, whichever tool runs it, is up on the same
 * release and that release is newer than the one required now.
 */
export function releaseToRequire(map: OsdMap, boots: Boot[]): string | undefined {
  const versions = new Map(boots.map(({ id, version }) => [id, version?.[0]]));
  const osds = map.osds.filter(({ destroyed }) => !destroyed);
  const major = versions.get(osds[0]?.id ?? -1);
  const agreed = major !== undefined && osds.every(({ id, up }) => up && versions.get(id) === major);
  return agreed && major > (majorOf(map.requiredRelease ?? '') ?? Infinity) ? releaseOf(major) : undefined;
}
