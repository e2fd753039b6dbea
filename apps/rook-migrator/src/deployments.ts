import {
  annotations,
  cephxKeysName,
  isAdoption,
  labels,
  lockboxEntity,
  manager,
  OsdNode,
  osdNodeName,
  type OsdOperation,
  OsdRecord,
  osdSelector,
  rookApps,
  rookLabels,
} from '@spirula/api';
import { Deployment, type Kube, type Manifest, ownerReference, rooksKeyGeneration, Secret } from '@spirula/kube';
import {
  type CephView,
  keyGenerationIn,
  osdDeployment,
  overrideFor,
  recordedHashesOf,
  type Scope,
  storeKeys,
  withImage,
} from '@spirula/osd-workloads';
import { preflight, type Successor, templateOf, type Verdict } from '@spirula/preflight';
import { copyKey, keyToPass, passClaims } from './claims.ts';
import type { Mover } from './move/decide.ts';
import { rookDeployment, underRooksMappings } from './to-rook.ts';
import type { Move } from './types.ts';

/** Returns the label value that marks the preflight Jobs of a handover (an adoption or a release). */
export const operationPurpose = (operation: string): string => `operation-${operation}`;

/** Makes a handover's changes to an OSD's two Deployments, Rook's and Spirula's. */
export class DeploymentPair {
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

  /** Sets or clears this operation's mark on one Deployment: the fence label on Rook's, or the hold on Spirula's. */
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

  /** Checks whether the pods that `start` would create for these OSDs would start. The OSDs are not changed. */
  async check(moves: Move[]): Promise<Verdict> {
    const successors: Successor[] = [];
    const keyless: Verdict['waits'] = new Map();
    for (const move of moves) {
      const key = await keyToPass(this.#kube, this.#scope, move, this.#adopting);
      if (key && 'state' in key) keyless.set(move.id, { reconcileStatus: key });
      const deployment = await this.#manifest(move);
      const replaces = this.#adopting
        ? { [labels.app]: rookApps.osd, [rookLabels.osd]: String(move.id) }
        : osdSelector(this.#scope.name, move.id);
      successors.push({ record: move, template: templateOf(deployment), replaces, deployment });
    }
    const verdict = await preflight(this.#kube, this.#scope, operationPurpose(this.#operation), successors);
    return { ...verdict, waits: new Map([...verdict.waits, ...keyless]) };
  }

  async start({ move, from: { deployment } }: Mover, view: CephView): Promise<Deployment> {
    const record = OsdRecord.parse(move);
    await copyKey(this.#kube, this.#scope, record, this.#adopting);
    await storeKeys(this.#kube, this.#scope, view.ceph, record);
    if (!this.#adopting && record.claims && record.encrypted) await addLockboxKey(view, record);
    const keyGeneration =
      deployment && (this.#adopting ? rooksKeyGeneration(deployment) : keyGenerationIn(recordedHashesOf(deployment)));
    return this.#kube.create(Deployment, await this.#manifest(move, keyGeneration));
  }

  async #manifest(move: Move, keyGeneration?: number): Promise<Manifest> {
    const kube = this.#kube;
    // The OSD keeps its image, so that a handover is never an upgrade as well.
    const scope = withImage(this.#scope, move.image);
    const { name, namespace } = scope;
    const record = OsdRecord.parse(move);
    const override = await overrideFor(kube, namespace, record.hostname);
    const node =
      record.node === undefined ? undefined : await kube.get(OsdNode, namespace, osdNodeName(name, record.node));
    return this.#adopting
      ? osdDeployment(scope, record, {
          replicas: 1,
          override,
          heldBy: this.#operation,
          keyGeneration,
          env: underRooksMappings(record),
        })
      : rookDeployment(scope, record, override, node?.status.inventory ?? [], keyGeneration);
  }

  async undoStart({ move, from, to: { deployment } }: Mover): Promise<void> {
    if (this.#adopting) await this.#passCephxKeys(move, from.deployment);
    if (deployment) await this.#kube.remove(Deployment, deployment);
  }

  async finish({ move, from, to }: Mover): Promise<void> {
    await passClaims(this.#kube, this.#scope, OsdRecord.parse(move), this.#adopting);
    await this.#passCephxKeys(move, this.#adopting ? undefined : to.deployment);
    // The owner reference is removed first, so that deleting the Deployment does not trigger a Rook reconcile. For a
    // device set's OSD that reconcile is wanted: Rook has been failing on the Deployment, and would otherwise not try
    // again for up to a quarter of an hour.
    const leaving = move.claims
      ? from.deployment
      : await this.#patch(from.deployment, { metadata: { ownerReferences: null } });
    if (leaving) await this.#kube.remove(Deployment, leaving, 'Background');
  }

  /** While Rook runs the OSD, Rook's Deployment owns the Secret with the cephx keys, so both are deleted together. */
  async #passCephxKeys({ uuid }: Move, rooks: Deployment | undefined): Promise<void> {
    const secret = await this.#kube.get(Secret, this.#scope.namespace, cephxKeysName(uuid));
    const ownerReferences = rooks ? [ownerReference(Deployment, rooks)] : null;
    if (secret) await this.#kube.patch(Secret, secret, { metadata: { ownerReferences } });
  }

  async #patch(deployment: Deployment | undefined, patch: object): Promise<Deployment | undefined> {
    return deployment && this.#kube.patch(Deployment, deployment, { ...patch });
  }
}

/**
 * Creates the lockbox key, which Spirula's OSDs on PVCs lack. Rook rotates the lockbox key of every encrypted OSD, and
 * its reconcile fails if there is none.
 */
async function addLockboxKey({ asAdmin }: CephView, { uuid }: OsdRecord): Promise<void> {
  const caps = ['mon', `allow command "config-key get" with key="dm-crypt/osd/${uuid}/luks"`];
  await asAdmin((ceph) => ceph.keyFor(lockboxEntity(uuid), caps));
}
