import type { CephService } from '@spirula/ceph';
import { Connections, Keyring } from '@spirula/ceph-access';
import { readEnv } from '@spirula/runtime';
import { z } from 'zod';
import type { Context } from './service.ts';

/**
 * Returns a service's connections to Ceph. They use a cephx key of the service's own if SPIRULA_OWN_CEPH_KEY is set,
 * and otherwise the key that the OsdCluster refers to.
 */
export function connectionsFor({ kube, track }: Context, service: CephService): Connections {
  const { SPIRULA_OWN_CEPH_KEY: own } = readEnv({ SPIRULA_OWN_CEPH_KEY: z.stringbool().default(false) });
  const mints = service === 'provisioner' && track === 'stable';
  return new Connections(kube, own ? new Keyring(kube, service, { mints }) : undefined);
}
