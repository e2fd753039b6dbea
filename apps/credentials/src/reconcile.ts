import { kind, type Kube, Secret } from '@spirula/kube';
import { z } from 'zod';
import { type Recipe, recipes, type SecretName } from './secrets.ts';

const WebhookConfiguration = kind('admissionregistration.k8s.io/v1', 'MutatingWebhookConfiguration', {
  webhooks: z.tuple([z.object({ clientConfig: z.object({ caBundle: z.string().optional() }) })]),
});

/**
 * Creates a Secret, or adds what it lacks. Returns whether it has written anything. Of two replicas that write at once,
 * one is refused by the API server, so no value is ever handed out and then replaced.
 */
export async function reconcileSecret(kube: Kube, namespace: string, name: SecretName): Promise<boolean> {
  const recipe: Recipe = recipes[name];
  const secret = await kube.get(Secret, namespace, name);
  const stringData = await recipe.changes(secret?.data ?? {}, namespace, Date.now());
  if (!stringData) return false;
  if (secret) await kube.patch(Secret, secret, { stringData });
  else await kube.create(Secret, { metadata: { name, namespace }, type: recipe.type, stringData });
  return true;
}

/** Tells the API server which authority has signed the webhook's certificate. */
export async function trustWebhook(kube: Kube, namespace: string): Promise<void> {
  const [secret, configuration] = await Promise.all([
    kube.get(Secret, namespace, 'spirula-webhook'),
    kube.get(WebhookConfiguration, '', 'spirula-authors'),
  ]);
  const value = btoa(secret?.data['ca.crt'] ?? '');
  if (!configuration || !value || configuration.webhooks[0].clientConfig.caBundle === value) return;
  await kube.patchJson(WebhookConfiguration, configuration, [
    { op: 'add', path: '/webhooks/0/clientConfig/caBundle', value },
  ]);
}
