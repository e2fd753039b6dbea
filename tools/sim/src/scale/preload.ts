// Loaded before a service. It leads librados to the model of Ceph, and changes nothing else.
import { request } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { CephError, Rados } from '@spirula/ceph';
import { cephSocket } from './paths.ts';
import { recordWrites } from './writes.ts';

function sendForBytes(_: unknown, command: { prefix: string }): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    request({ socketPath: cephSocket, method: 'POST' }, (response) => {
      buffer(response).then(
        (body) =>
          response.statusCode === 200
            ? resolve(body)
            : reject(new CephError(command.prefix, ...(JSON.parse(body.toString()) as [number, string]))),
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
