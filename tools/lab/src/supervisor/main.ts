// The first process of the lab's namespaces. When it ends, the kernel ends everything else in them.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect, type Server } from 'node:net';
import { pipeline } from 'node:stream';
import { json } from 'node:stream/consumers';
import { messageOf } from '@spirula/runtime';
import { z } from 'zod';
import { apiServerPort, natsPort } from '../addresses.ts';
import { controlSocket, inside } from '../paths.ts';
import { Request } from '../protocol.ts';
import { startCeph } from './ceph.ts';
import { startControlPlane, startDns } from './control-plane.ts';
import { Disks } from './disks.ts';
import { prepareNamespace } from './namespace.ts';
import { Nodes } from './nodes.ts';
import { SupervisorOptions } from './options.ts';
import { Processes } from './processes.ts';

const options = SupervisorOptions.parse(JSON.parse(process.argv[2] ?? ''));
const processes = new Processes();
const nodes = new Nodes(processes, options.nodes, options.dns);
const disks = new Disks(nodes);

async function handle(request: Request): Promise<unknown> {
  switch (request.do) {
    case 'describe':
      return { nodes: nodes.names, disks: disks.list(), processes: processes.list() };
    case 'start':
      return processes.start(request.name, request.argv, request.env);
    case 'stop':
      return processes.stop(request.name);
    case 'resume':
      return processes.resume(request.name);
    case 'stopNode':
      return nodes.stop(request.node);
    case 'startNode':
      if (processes.list().some(({ name, pid }) => name === request.node && pid !== undefined)) return undefined;
      await nodes.start(request.node);
      return disks.reattach(request.node);
    case 'exec':
      return nodes.attempt(request.node, request.argv, request.input);
    case 'plug':
      return disks.plug(request);
    case 'pull':
      return disks.pull(request.serial);
    case 'fail':
      return disks.fail(request.serial);
  }
}

// These sockets were opened on the host's loopback and stay there, which makes them the only way in.
const relayTargets = { api: apiServerPort, nats: natsPort };
process.on('message', (name: keyof typeof relayTargets, listener) => {
  (listener as Server).on('connection', (client) => {
    pipeline(client.setNoDelay(), connect(relayTargets[name], '127.0.0.1').setNoDelay(), client, () => {});
  });
});
process.send?.('listening');

await prepareNamespace(options.parts);
await Promise.all([
  processes.start('nats', ['nats-server', '--addr=127.0.0.1', '--jetstream', `--store_dir=${inside.state}/nats`]),
  options.rook || startCeph(processes, { reef: options.parts.reef !== undefined, hurried: options.hurried }),
  startControlPlane(processes, options.apiRelayPort, options.hurried).then(() =>
    Promise.all([nodes.startAll(), options.dns && startDns(processes)]),
  ),
]);

const control = createServer((request, response) => {
  json(request)
    .then((body) => handle(Request.parse(body)))
    .then(
      (result) => response.end(JSON.stringify(result ?? null)),
      (error: unknown) =>
        response.writeHead(400).end(error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error)),
    );
});
await once(control.listen(controlSocket), 'listening');
process.send?.('ready');
