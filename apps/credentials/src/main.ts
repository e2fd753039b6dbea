import { Kube } from '@spirula/kube';
import { messageOf, pause, readEnv, runProcess } from '@spirula/runtime';
import { serveMetrics } from '@spirula/runtime/metrics';
import { z } from 'zod';
import { reconcileSecret, trustWebhook } from './reconcile.ts';
import { recipes, type SecretName } from './secrets.ts';

// The other services and NATS cannot start without these Secrets, so this service uses Kubernetes alone.

const [everyMs, retryMs] = [30_000, 2000];

await runProcess('credentials', async (process) => {
  const { log, signal } = process;
  const { SPIRULA_NAMESPACE: namespace, SPIRULA_SECRETS: names } = readEnv({
    SPIRULA_NAMESPACE: z.string().min(1),
    SPIRULA_SECRETS: z
      .string()
      .transform((text) => text.split(','))
      .pipe(z.array(z.enum(Object.keys(recipes) as SecretName[]))),
  });
  const kube = Kube.fromEnvironment();
  serveMetrics(process, 'credentials', 'stable');
  let isReady = false;
  process.readyWhen(() => isReady);

  const keep = async (name: SecretName): Promise<boolean> => {
    try {
      if (await reconcileSecret(kube, namespace, name)) log.info({ name }, 'wrote a Secret');
      if (name === 'spirula-webhook') await trustWebhook(kube, namespace);
      return true;
    } catch (error) {
      log.warn({ name, error: messageOf(error) }, 'could not make or renew a Secret');
      return false;
    }
  };
  while (!signal.aborted) {
    isReady = (await Promise.all(names.map(keep))).every(Boolean);
    await pause(isReady ? everyMs : retryMs, signal);
  }
});
