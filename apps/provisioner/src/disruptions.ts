import { ownLabels } from '@spirula/api';
import type { CephOsd } from '@spirula/ceph';
import { ConfigMap, type Kube } from '@spirula/kube';
import { z } from 'zod';
import type { Scope } from './scope.ts';

const Place = z.object({ id: z.number(), uuid: z.string(), upFrom: z.number(), reason: z.string(), since: z.string() });
export type Place = z.infer<typeof Place>;

/**
 * The one record of the OSDs that Spirula is stopping while they serve data. Ceph's ok-to-stop reserves
 * nothing, so whatever stops such an OSD first takes a place here, by compare-and-set, and then asks for all of them.
 */
export class Disruptions {
  readonly places: Place[];
  readonly #kube: Kube;
  readonly #scope: Scope;
  readonly #record: ConfigMap | undefined;

  private constructor(kube: Kube, scope: Scope, record: ConfigMap | undefined) {
    this.#kube = kube;
    this.#scope = scope;
    this.#record = record;
    this.places = Object.values(record?.data ?? {}).map((text) => Place.parse(JSON.parse(text)));
  }

  static async read(kube: Kube, scope: Scope): Promise<Disruptions> {
    return new Disruptions(kube, scope, await kube.get(ConfigMap, scope.namespace, nameOf(scope)));
  }

  async take({ id, uuid, upFrom }: CephOsd, reason: string): Promise<void> {
    const data = { [uuid]: JSON.stringify({ id, uuid, upFrom, reason, since: new Date().toISOString() }) };
    const metadata = {
      name: nameOf(this.#scope),
      namespace: this.#scope.namespace,
      labels: ownLabels(this.#scope.name),
    };
    await (this.#record
      ? this.#kube.patch(ConfigMap, this.#record, { data })
      : this.#kube.create(ConfigMap, { metadata, data }));
  }

  async leave(uuid: string): Promise<void> {
    if (this.#record) await this.#kube.patch(ConfigMap, this.#record, { data: { [uuid]: null } });
  }
}

const nameOf = ({ name }: Scope): string => `spirula-${name}-disruptions`;
