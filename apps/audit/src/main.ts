import { createPrivateKey, createPublicKey } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { AuditLog } from '@spirula/audit-log';
import { Bus } from '@spirula/bus';
import { readEnv, runProcess } from '@spirula/runtime';
import { serveMetrics } from '@spirula/runtime/metrics';
import { z } from 'zod';
import { copyEvents } from './copy.ts';

await runProcess('audit', async (process) => {
  const { log, signal } = process;
  const env = readEnv({
    SPIRULA_NATS_URL: z.string(),
    SPIRULA_AUDIT_FOLDER: z.string(),
    SPIRULA_AUDIT_KEY: z.string(),
    SPIRULA_AUDIT_RETENTION_DAYS: z.coerce.number().int().min(0).default(0),
  });
  const key = createPrivateKey(await readFile(env.SPIRULA_AUDIT_KEY));
  if (key.asymmetricKeyType !== 'ed25519')
    throw new Error('The signing key must be an Ed25519 key. "openssl genpkey -algorithm ed25519" makes one');
  serveMetrics(process, 'audit', 'stable');

  await using auditLog = await AuditLog.open(env.SPIRULA_AUDIT_FOLDER, key, {
    retentionDays: env.SPIRULA_AUDIT_RETENTION_DAYS,
  });
  await writeFile(
    join(env.SPIRULA_AUDIT_FOLDER, 'public.pem'),
    createPublicKey(key).export({ type: 'spki', format: 'pem' }),
  );
  const bus = await Bus.connect(env.SPIRULA_NATS_URL, 'audit', { patient: true, log, signal });
  process.readyWhen(() => !signal.aborted);
  await copyEvents(bus, auditLog, log, signal);
  await bus.close();
});
