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
import { Deployment, type Kube, type Manifest, ownerReference, Secret } from '@spirula/kube';
import { storeKeys } from '../cephx-keys.ts';
import { osdDeployment } from '../manifests/osd.ts';
import { keyGenerationIn } from '../manifests/settings-hashes.ts';
import { templateOf } from '../preflight/kinds.ts';
import { preflight, type Successor, type Verdict } from '../preflight/preflight.ts';
import { type CephView, type Scope, withImage } from '../scope.ts';
import { overrideFor } from '../shared-objects.ts';
import { recordedHashesOf } from '../update/candidates.ts';
import { copyKey, keyToPass, passClaims } from './claims.ts';
import type { Mover } from './decide.ts';
import { rooksKeyGeneration } from './from-rook.ts';
import { rookDeployment, underRooksMappings } from './to-rook.ts';
import type { Move } from './types.ts';

/** What the Jobs that try nodes for a handover are labelled with. */
export const operationPurpose = (operation: string): string => `operation-${operation}`;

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

  /** Whether the pods that `start` would make for these OSDs would start. It changes nothing of theirs. */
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
    // It keeps its image, so that a handover is never an upgrade as well.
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
    // Without its owner reference, its going does not start a reconcile of Rook's. A device set's should: Rook has been
    // failing on that Deployment, and would not try again for up to a quarter of an hour.
    const leaving = move.claims
      ? from.deployment
      : await this.#patch(from.deployment, { metadata: { ownerReferences: null } });
    if (leaving) await this.#kube.remove(Deployment, leaving, 'Background');
  }

  /** While the OSD is Rook's, the Secret with its cephx keys belongs to Rook's Deployment, and goes with it. */
  async #passCephxKeys({ uuid }: Move, rooks: Deployment | undefined): Promise<void> {
    const secret = await this.#kube.get(Secret, this.#scope.namespace, cephxKeysName(uuid));
    const ownerReferences = rooks ? [ownerReference(Deployment, rooks)] : null;
    if (secret) await this.#kube.patch(Secret, secret, { metadata: { ownerReferences } });
  }

  async #patch(deployment: Deployment | undefined, patch: object): Promise<Deployment | undefined> {
    return deployment && this.#kube.patch(Deployment, deployment, { ...patch });
  }
}

/** Rook rotates the lockbox key of every encrypted OSD, and its reconcile fails if there is none. Spirula's claims have none. */
async function addLockboxKey({ asAdmin }: CephView, { uuid }: OsdRecord): Promise<void> {
  const caps = ['mon', `allow command "config-key get" with key="dm-crypt/osd/${uuid}/luks"`];
  await asAdmin((ceph) => ceph.keyFor(lockboxEntity(uuid), caps));
}
