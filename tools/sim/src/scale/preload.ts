// Loaded before a service. It leads librados and osdmaptool to the model of Ceph, and changes nothing else.
import { request } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { loadWith } from '../hooks.ts';
import { cephSocket } from './paths.ts';

loadWith({ '/libs/ceph/src/osdmaptool.ts': new URL('../seams/osdmaptool.ts', import.meta.url).href });
const [{ CephError, Rados }, { recordWrites }] = await Promise.all([import('@spirula/ceph'), import('./writes.ts')]);

function sendForBytes(_: unknown, command: { prefix: string }): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    request({ socketPath: cephSocket, method: 'POST' }, (response) => {
      buffer(response).then(
        (body) => (response.statusCode === 200 ? resolve(body) : reject(new CephError(command.prefix, Number(body)))),
        reject,
      );
    })
      .on('error', reject)
      .end(JSON.stringify(command));
  });
}

const send = async (to: unknown, command: { prefix: string }): Promise<string> =>
  (await sendForBytes(to, command)).toString();

Object.assign(Rados, { connect: async () => ({ send, sendForBytes, closed: false, async close() {} }) });
recordWrites();
