import { readFileSync } from 'node:fs';
import { type Commands, Rados } from '@spirula/ceph';

function credentials(): { monHost: string; user: string; key: string } {
  const monHost = /^mon_host = (.+)$/m.exec(readFileSync('/etc/ceph/ceph.conf', 'utf8'))?.[1] ?? '';
  const key = /\[client\.admin\]\s+key = (\S+)/.exec(readFileSync('/etc/ceph/ceph.client.admin.keyring', 'utf8'))?.[1];
  return { monHost, user: 'client.admin', key: key ?? '' };
}

/** The admin's connection in a lab that has Rook. It is made anew when Rook has moved a monitor or rotated the key. */
export function followingRook(): Commands {
  let open: { made: string; rados: Rados } | undefined;
  const current = async (): Promise<Rados> => {
    const now = credentials();
    const made = JSON.stringify(now);
    if (open?.made !== made || open.rados.closed) {
      const [last, rados] = [open, await Rados.connect(now)];
      open = { made, rados };
      void last?.rados.close();
    }
    return open.rados;
  };
  return { send: async (to, command) => (await current()).send(to, command) };
}
