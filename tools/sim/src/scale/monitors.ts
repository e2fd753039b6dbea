import { once } from 'node:events';
import { createServer } from 'node:http';
import { constants } from 'node:os';
import { json } from 'node:stream/consumers';
import { CephError } from '@spirula/ceph';
import { CephCommands, type Command, isQuestion, refuse } from '../models/ceph-commands.ts';
import { replies } from '../models/ceph-replies.ts';
import type { CephModel } from '../models/ceph.ts';
import type { Cluster } from '../models/cluster.ts';
import type { LargePgs } from './large-pgs.ts';
import { blockerOf, largeReplies } from './large-replies.ts';
import { cephSocket } from './paths.ts';
import { inShapeOf, type Shapes } from './shapes.ts';

/** Ceph's paxos_propose_interval. */
const commitMs = 1000;

interface Snapshot {
  version: number;
  state: Cluster;
  commands: CephCommands;
  /** The replies to the questions that have no arguments. */
  kept: Map<string, Buffer>;
}

/** Serves the model to other processes. As in Ceph, the OSDs that boot within a second appear together. */
export class Monitors {
  pgs?: LargePgs;
  /** The bytes of all replies so far, by the question's name. */
  readonly sent = new Map<string, number>();
  readonly #model: CephModel;
  readonly #shapes: Shapes;
  readonly #live: CephCommands;
  #committed: Snapshot;
  #next = Promise.withResolvers<void>();

  constructor(model: CephModel, shapes: Shapes) {
    this.#model = model;
    this.#shapes = shapes;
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
      void json(request)
        .then(async (body) => {
          const command = body as Command;
          const reply = await this.#run(command);
          this.sent.set(command.prefix, (this.sent.get(command.prefix) ?? 0) + Buffer.byteLength(reply));
          response.end(reply);
        })
        .catch((error: unknown) => {
          if (!(error instanceof CephError)) throw error;
          response.writeHead(400).end(JSON.stringify([constants.errno[error.code as 'EIO'], error.message]));
        });
    });
    await once(server.listen(cephSocket).unref(), 'listening');
  }

  async #run(command: Command): Promise<string | Buffer> {
    const { prefix, id } = command;
    if (prefix === 'osd getmap' && this.pgs) return this.pgs.encoded;
    if (isQuestion(command)) return this.#answer(command);
    const isChecked = !command.force && ['osd destroy', 'osd purge'].includes(prefix);
    const blocker = isChecked && this.pgs && blockerOf(this.#model.state, this.pgs, Number(id));
    if (blocker) refuse(prefix, blocker);
    const reply = this.#live.run(command);
    this.#commit();
    return reply;
  }

  #answer(command: Command): string | Buffer {
    const { prefix, ...rest } = command;
    const { state, commands, kept } = this.#committed;
    const { pgs } = this;
    const isPlain = Object.keys(rest).length === 0;
    const large = pgs && command.epoch === undefined ? largeReplies[prefix] : undefined;
    const known = isPlain ? kept.get(prefix) : undefined;
    if (known) return known;
    const value = (pgs && large?.(state, pgs, command)) ?? (isPlain ? replies[prefix]?.(state) : undefined);
    if (!value) return commands.run(command);
    const reply = Buffer.from(inShapeOf(this.#shapes[prefix.replace(/-by-.*/, '')], value));
    if (isPlain) kept.set(prefix, reply);
    return reply;
  }

  #commit(): void {
    this.pgs?.advance();
    if (this.#committed.version !== this.#model.version) this.#committed = this.#snapshot();
    this.#next.resolve();
    this.#next = Promise.withResolvers();
  }

  #snapshot(): Snapshot {
    const { version, createdIn } = this.#model;
    const state = { ...this.#model.state, osds: this.#model.state.osds.map((osd) => osd && { ...osd }) };
    return { version, state, commands: new CephCommands({ state, version, createdIn } as CephModel), kept: new Map() };
  }
}
