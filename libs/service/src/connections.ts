import type { CephService } from '@spirula/ceph';
import { Connections, Keyring } from '@spirula/ceph-access';
import { readEnv } from '@spirula/runtime';
import { z } from 'zod';
import type { Context } from './service.ts';

/** A service's way to Ceph: with a key of its own, or with the one that the OsdCluster leads to. */
export function connectionsFor({ kube, track }: Context, service: CephService): Connections {
  const { SPIRULA_OWN_CEPH_KEY: own } = readEnv({ SPIRULA_OWN_CEPH_KEY: z.stringbool().default(false) });
  const mints = service === 'provisioner' && track === 'stable';
  return new Connections(kube, own ? new Keyring(kube, service, { mints }) : undefined);
}
