import {
  annotations,
  isAdoption,
  manager,
  OsdNode,
  osdNodeName,
  type OsdOperation,
  OsdRecord,
  rookLabels,
} from '@spirula/api';
import { Deployment, type Kube } from '@spirula/kube';
import { osdDeployment } from '../manifests/osd.ts';
import { type Scope, withImage } from '../scope.ts';
import { overrideFor } from '../shared-objects.ts';
import { copyKey, passClaims } from './claims.ts';
import type { Mover } from './decide.ts';
import { rookDeployment } from './to-rook.ts';

/** What a handover does to the Deployments of one OSD. */
export class Hands {
  readonly #kube: Kube;
  readonly #scope: Scope;
  readonly #operation: string;
  readonly #adopting: boolean;

  constructor(kube: Kube, scope: Scope, { metadata, spec }: OsdOperation) {
    this.#kube = kube;
    this.#scope = scope;
    this.#operation = metadata.name;
    this.#adopting = isAdoption(spec);
  }

  /** Fences Rook's Deployment or holds Spirula's, or takes that back. */
  async mark(mover: Mover, side: 'from' | 'to', on: boolean): Promise<void> {
    const isRooks = this.#adopting === (side === 'from');
    const metadata = isRooks
      ? { labels: { [rookLabels.fence]: on ? manager : null } }
      : { annotations: { [annotations.heldBy]: on ? this.#operation : null } };
    await this.#patch(mover[side].deployment, { metadata });
  }

  async scale({ from }: Mover, replicas: number): Promise<void> {
    await this.#patch(from.deployment, { spec: { replicas } });
  }

  async start({ move }: Mover): Promise<Deployment> {
    const kube = this.#kube;
    // It keeps its image, so that a handover is never an upgrade as well.
    const scope = withImage(this.#scope, move.image);
    const { name, namespace } = scope;
    const record = OsdRecord.parse(move);
    await copyKey(kube, scope, record, this.#adopting);
    const override = await overrideFor(kube, namespace, record.hostname);
    const node =
      record.node === undefined ? undefined : await kube.get(OsdNode, namespace, osdNodeName(name, record.node));
    const manifest = this.#adopting
      ? osdDeployment(scope, record, { replicas: 1, override, heldBy: this.#operation })
      : rookDeployment(scope, record, override, node?.status.inventory ?? []);
    return kube.create(Deployment, manifest);
  }

  async undoStart({ to: { deployment } }: Mover): Promise<void> {
    if (deployment) await this.#kube.remove(Deployment, deployment);
  }

  async finish({ move, from }: Mover): Promise<void> {
    await passClaims(this.#kube, this.#scope, OsdRecord.parse(move), this.#adopting);
    // Without its owner reference, its going does not start a reconcile of Rook's.
    const disowned = await this.#patch(from.deployment, { metadata: { ownerReferences: null } });
    if (disowned) await this.#kube.remove(Deployment, disowned, 'Background');
  }

  async #patch(deployment: Deployment | undefined, patch: object): Promise<Deployment | undefined> {
    return deployment && this.#kube.patch(Deployment, deployment, { ...patch });
  }
}
