import { isFinal, operationFinalizer, OsdOperation, ownLabels, rookAnnotations } from '@spirula/api';
import type { Outcome } from '@spirula/bus';
import { type Context, enterPhase, publishSteps, setReconcileStatus } from '@spirula/controller';
import { ofOperation, releaseOf, reservationsFor } from '@spirula/disruptions';
import { Deployment } from '@spirula/kube';
import { idsOf } from '../facts.ts';
import { known, type Observation } from '../observe/observe.ts';
import type { Action } from '../steps.ts';
import { actOnCeph } from './on-ceph.ts';
import { actOnKube } from './on-kube.ts';

/** Takes one step. Returns an outcome if the reconcile ends with this step. */
export async function act(context: Context, observation: Observation, step: Action): Promise<Outcome | undefined> {
  const { kube, log } = context;
  const { facts, osds, admissions, lapsed, disruptions } = observation;
  const { operation, ceph, reservations } = facts;
  const { name, uid, finalizers } = operation.metadata;
  const others = finalizers.filter((finalizer) => finalizer !== operationFinalizer);
  if (step.kind !== 'wait' && step.kind !== 'done') log.info({ operation: name, step }, 'acting');

  switch (step.kind) {
    case 'wait': {
      // An operation that has ended keeps its final status message.
      const ended = isFinal(operation.status.phase);
      await publishSteps(
        context,
        ended ? operation : await setReconcileStatus(kube, operation, step.reconcileStatus, step.fields),
      );
      return { againInMs: step.retryMs };
    }
    case 'done':
      await publishSteps(context, operation);
      return 'done';
    case 'enter':
      await enterPhase(kube, operation, step);
      return undefined;
    case 'record':
      await kube.setStatus(OsdOperation, operation, step.fields);
      return undefined;
    case 'admit': {
      const [guarded] = await Promise.all([
        kube.patch(OsdOperation, operation, {
          metadata: {
            // Guard: a finalizer makes a deletion a cancel.
            finalizers: [...others, operationFinalizer],
          },
        }),
        admissions.write({ ...Object.fromEntries(lapsed.map((key) => [key, null])), [uid]: step.admission }),
      ]);
      const begun = { ...observation, facts: { ...facts, operation: await enterPhase(kube, guarded, step.entry) } };
      await Promise.all([
        step.out.length > 0 && actOnCeph(kube, begun, { kind: 'mark', ids: step.out, state: 'out' }),
        actOnKube(kube, begun, { kind: 'hold', ids: idsOf(step.admission.osds) }),
      ]);
      return undefined;
    }
    case 'supersede': {
      const held = osds.filter(({ holder }) => holder?.metadata.name === step.operation);
      // Rook's annotation would have the replacement made again.
      for (const { deployment } of held)
        if (deployment && rookAnnotations.replace in deployment.metadata.annotations)
          await kube.patch(Deployment, deployment, { metadata: { annotations: { [rookAnnotations.replace]: null } } });
      // The deletion is a compare-and-set, and so fails if the replacement has found a disk since it was read.
      await kube.remove(OsdOperation, known(held[0]?.holder), 'Background');
      return undefined;
    }
    case 'requestFill': {
      const { cluster } = operation.spec;
      const target = { osds: idsOf(step.osds), uuids: step.osds.map(({ uuid }) => uuid) };
      await kube.ensure(OsdOperation, {
        metadata: { name: step.name, namespace: operation.metadata.namespace, labels: ownLabels(cluster) },
        spec: { cluster, action: 'Fill', target, weight: step.weight },
      });
      await kube.setStatus(OsdOperation, operation, step.fields);
      return undefined;
    }
    case 'dropAdmission':
      await admissions.write({ [uid]: null });
      return undefined;
    case 'reserve': {
      const taking = 'map' in ceph ? ceph.map.osds.filter(({ id }) => step.ids.includes(id)) : [];
      await disruptions.write(reservationsFor(taking, { operation: name }));
      return undefined;
    }
    case 'releaseReservations': {
      const leaving = reservations.filter(ofOperation(name)).filter(({ id }) => step.ids.includes(id));
      await disruptions.write(releaseOf(leaving));
      return undefined;
    }
    case 'dropFinalizer':
      await kube.patch(OsdOperation, await publishSteps(context, operation), { metadata: { finalizers: others } });
      return undefined;
    case 'mark':
    case 'weigh':
    case 'destroy':
    case 'purge':
    case 'setPgUpmaps':
    case 'removePgUpmaps':
    case 'reweight':
    case 'redirect':
    case 'dropRedirects':
    case 'holdBackfill':
    case 'startBalancer':
    case 'stopBalancer':
    case 'removeHost':
      return actOnCeph(kube, observation, step);
    case 'hold':
    case 'release':
    case 'offerForSwap':
    case 'scale':
    case 'retire':
    case 'saveKey':
    case 'dropKey':
    case 'createWipeJob':
    case 'deleteWipeJob':
    case 'deleteDeployment':
    case 'deleteClaims':
    case 'keepClaims':
      await actOnKube(kube, observation, step);
      return undefined;
  }
}
