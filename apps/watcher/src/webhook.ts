import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import type { Context } from '@spirula/controller';
import { messageOf, readEnv } from '@spirula/runtime';
import { z } from 'zod';
import { type AdmissionRequest, admissionResponse, AdmissionReview } from './authors.ts';

const port = 8443;
const rereadMs = 60_000;

/** Serves the admission webhook, if the environment names a certificate. `onRequest` sees each request. */
export async function serveWebhook(
  { log, signal }: Context,
  onRequest: (request: AdmissionRequest) => void,
): Promise<void> {
  const { SPIRULA_WEBHOOK_CERT: cert, SPIRULA_WEBHOOK_KEY: key = '' } = readEnv({
    SPIRULA_WEBHOOK_CERT: z.string().optional(),
    SPIRULA_WEBHOOK_KEY: z.string().optional(),
  });
  if (cert === undefined) return;
  const read = async (): Promise<{ cert: Buffer; key: Buffer }> => ({
    cert: await readFile(cert),
    key: await readFile(key),
  });
  const server = createServer(await read(), (incoming, response) => {
    if (!(Number(incoming.headers['content-length']) <= 2 ** 23)) return void response.writeHead(413).end();
    void json(incoming)
      .then((body) => {
        const { request } = AdmissionReview.parse(body);
        onRequest(request);
        response.writeHead(200, { 'Content-Type': 'application/json' }).end(JSON.stringify(admissionResponse(request)));
      })
      .catch(() => response.writeHead(400).end());
  });
  await once(server.listen({ port, signal }), 'listening');
  // The certificate may be renewed while the pod runs.
  setInterval(() => {
    read()
      .then((pair) => server.setSecureContext(pair))
      .catch((error: unknown) => log.warn({ error: messageOf(error) }, "could not read the webhook's certificate"));
  }, rereadMs).unref();
}
