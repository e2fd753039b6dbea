import { once } from 'node:events';
import { createServer } from 'node:http';
import { constants } from 'node:os';
import { json } from 'node:stream/consumers';
import type { CephError } from '@spirula/ceph';
import { CephCommands, type Command, isQuestion } from '../models/ceph-commands.ts';
import type { CephModel } from '../models/ceph.ts';
import { cephSocket } from './paths.ts';

/** Ceph's paxos_propose_interval. */
const commitMs = 1000;

/** Serves the model to other processes. As in Ceph, the OSDs that boot within a second appear together. */
export class Monitors {
  readonly #model: CephModel;
  readonly #live: CephCommands;
  #committed: { version: number; commands: CephCommands };
  #next = Promise.withResolvers<void>();

  constructor(model: CephModel) {
    this.#model = model;
    this.#live = new CephCommands(model);
    this.#committed = this.#snapshot();
    setInterval(() => this.#commit(), commitMs).unref();
  }

  /** Resolves when clients can see what the model is like now. */
  committed(): Promise<void> {
    return this.#next.promise;
  }

  async listen(): Promise<void> {
    const server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
      json(request)
        .then((command) => response.end(this.#run(command as Command)))
        .catch(({ code }: CephError) =>
          response.writeHead(400).end(String(constants.errno[code as 'EIO'] ?? constants.errno.EIO)),
        );
    });
    await once(server.listen(cephSocket).unref(), 'listening');
  }

  #run(command: Command): string {
    if (isQuestion(command)) return this.#committed.commands.run(command);
    const reply = this.#live.run(command);
    this.#commit();
    return reply;
  }

  #commit(): void {
    if (this.#committed.version !== this.#model.version) this.#committed = this.#snapshot();
    this.#next.resolve();
    this.#next = Promise.withResolvers();
  }

  #snapshot(): { version: number; commands: CephCommands } {
    const { state, version } = this.#model;
    const copy = {
      ...state,
      osds: state.osds.map((osd) => osd && { ...osd }),
      pgs: state.pgs.map((pg) => ({ ...pg })),
    };
    return { version, commands: new CephCommands({ state: copy, version } as CephModel) };
  }
}
