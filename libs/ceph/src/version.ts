/** A Ceph version, as [major, minor, patch]. */
export type Version = [number, number, number];

/** The names of Ceph's releases in order, starting with Luminous, whose major version is 12. */
const releases = 'luminous mimic nautilus octopus pacific quincy reef squid tentacle umbrella'.split(' ');
const firstRelease = 12;

export const supportedMajors = { oldest: 18, newest: 20 };

/** Reads "20.2.4", "19.3.0-1234-gabc" and "ceph version 20.2.4 (…) tentacle (stable)". */
export function parseVersion(text: string): Version | undefined {
  const [, major, minor, patch] = /^(?:ceph version )?(\d+)\.(\d+)\.(\d+)/.exec(text.trim()) ?? [];
  return major === undefined ? undefined : [Number(major), Number(minor), Number(patch)];
}

export const compareVersions = (a: Version, b: Version): number => a[0] - b[0] || a[1] - b[1] || a[2] - b[2];
export const releaseOf = (major: number): string | undefined => releases[major - firstRelease];

export function majorOf(release: string): number | undefined {
  return releases.includes(release) ? releases.indexOf(release) + firstRelease : undefined;
}

/**
 * Whether a Ceph version supports the aes256k cipher, to which Rook switches a cluster once all of Rook's own daemons
 * support it.
 */
export function knowsNewCipher(version: Version): boolean {
  return compareVersions(version, version[0] === 19 ? [19, 2, 6] : [20, 2, 4]) >= 0;
}
