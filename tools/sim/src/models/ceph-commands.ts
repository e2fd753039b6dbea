import { constants } from 'node:os';
import { CephError, type Change, type Placement } from '@spirula/ceph';
import { pgDumps, pgList, replies } from './ceph-replies.ts';
import type { CephModel } from './ceph.ts';
import { type Cluster, minSize, type Osd, pgId, type PgReport, place, type Placed } from './cluster.ts';

export interface Command {
  prefix: string;
  id?: number | number[];
  ids?: string[];
  who?: string | string[];
  name?: string;
  epoch?: number;
  force?: boolean;
  osd?: number;
  pool?: number;
  states?: string[];
  [argument: string]: unknown;
}

const questions = /^(config get|config-key get|pg .*|auth get.*|osd (getmap|safe-to-destroy|ok-to-stop))$/;
export const isQuestion = ({ prefix }: Command): boolean => prefix in replies || questions.test(prefix);

/** Ceph's monitors and manager, as a client sees them. */
export class CephCommands {
  /** Until this time, safe-to-destroy says yes to any OSD that is out. */
  rashUntil = 0;
  readonly #model: CephModel;
  readonly #kept = new Map<string, { version: number; text: string }>();

  constructor(model: CephModel) {
    this.#model = model;
  }

  /** Throws as librados does. */
  run(command: Command): string {
    const { prefix } = command;
    const { state, version } = this.#model;
    const reply = replies[prefix];
    if (!reply || command.id !== undefined || (command.epoch ?? state.epoch) !== state.epoch) {
      if (isQuestion(command)) return this.#answer(command);
      this.#change(command);
      return '';
    }
    const known = this.#kept.get(prefix);
    if (known?.version === version) return known.text;
    const text = JSON.stringify(reply(state));
    this.#kept.set(prefix, { version, text });
    return text;
  }

  #answer(command: Command): string {
    const { prefix, ids = [], key, entity, epoch = 0 } = command;
    const { state, createdIn } = this.#model;
    const osds = ids.map(Number);
    switch (prefix) {
      case 'osd dump': {
        // Of an older map, the model knows only which OSDs it did not have yet.
        const older = state.osds.map((osd) => (osd && (createdIn.get(osd.uuid) ?? 0) <= epoch ? osd : undefined));
        return JSON.stringify(replies[prefix]?.({ ...state, epoch, osds: older }));
      }
      case 'osd getmap':
        return JSON.stringify({
          osds: state.osds.map((osd) => osd && [osd.up, osd.in, osd.weight, osd.host, osd.rack, osd.reweight]),
          pins: [...state.pins],
          redirects: [...state.redirects],
          shuffles: state.shuffles,
          domain: state.domain,
          pgs: state.pgs.length,
        });
      case 'pg dump':
        return JSON.stringify(pgDumps[String(command.dumpcontents)]?.(state) ?? refuse(prefix, 'EINVAL'));
      case 'pg ls':
      case 'pg ls-by-osd':
      case 'pg ls-by-primary':
        if (command.osd !== undefined && !state.osds[command.osd]?.up) refuseDown(command);
        return JSON.stringify(pgList(state.pgs.filter(({ report }) => isListed(report, command))));
      case 'pg map':
        return JSON.stringify({ acting: state.pgs.find(({ id }) => id === command.pgid)?.report.acting ?? [] });
      case 'config get':
        return JSON.stringify(state.balancer);
      case 'osd metadata':
        return JSON.stringify({ bluestore_bdev_size: 2 ** 40 });
      case 'osd safe-to-destroy':
        return JSON.stringify({
          safe_to_destroy: osds.filter((id) => !this.#blocker(id)),
          active: osds.filter((id) => this.#blocker(id) === 'EBUSY'),
        });
      case 'osd ok-to-stop': {
        // As Ceph 20.2.4, it overlooks a PG unless one of them is last in its acting set.
        const looked = state.pgs.filter(({ report }) => osds.includes(report.acting.at(-1) ?? -1));
        if (looked.some(({ report }) => report.complete.filter((id) => !osds.includes(id)).length < minSize))
          refuse(prefix, 'EBUSY');
        return JSON.stringify({ ok_to_stop: true });
      }
      case 'config-key get':
        return this.#model.withUuid(String(key).split('/')[2] ?? '')
          ? `the key at ${String(key)}`
          : refuse(prefix, 'ENOENT');
      case 'auth get-or-create-key':
        state.keys.add(String(entity));
        return JSON.stringify({ key: 'key' });
      case 'auth get-key':
        return state.keys.has(String(entity)) ? JSON.stringify({ key: 'key' }) : refuse(prefix, 'ENOENT');
      default:
        return refuse(prefix, 'ENOENT');
    }
  }

  /** Returns the error with which safe-to-destroy refuses an OSD, going by the reports that the manager has. */
  #blocker(id: number): 'EBUSY' | 'EAGAIN' | undefined {
    const { osds, pgs } = this.#model.state;
    if (!osds[id] || (Date.now() < this.rashUntil && !osds[id].in)) return undefined;
    if (pgs.some(({ report }) => report.up.includes(id) || report.acting.includes(id))) return 'EBUSY';
    return !osds[id].up && pgs.some(({ report }) => !report.state.includes('active+clean')) ? 'EAGAIN' : undefined;
  }

  #change(command: Command): void {
    const model = this.#model;
    const { state } = model;
    const { prefix, ids, who, id, name, pgid = '', key, addr } = command;
    const named = [ids ?? who ?? name ?? id]
      .flat()
      .flatMap((one) => state.osds[Number(String(one).replace('osd.', ''))] ?? []);
    const weight = Number(JSON.stringify(command.weight ?? 0));
    const set = (fields: Partial<Osd>): void => {
      for (const osd of named) Object.assign(osd, fields);
    };
    const take = (then: 'keep' | 'free'): void => {
      for (const osd of named) {
        const blocker = osd.up
          ? 'EBUSY'
          : command.force || prefix === 'osd purge-new'
            ? undefined
            : this.#blocker(osd.id);
        if (blocker) refuse(prefix, blocker);
        if (prefix === 'osd purge-new' && !osd.fresh) refuse(prefix, 'EPERM');
        model.destroy(osd);
        if (then === 'free') state.osds[osd.id] = undefined;
      }
    };
    const changes: Record<string, () => unknown> = {
      'osd in': () => set({ in: true, autoOut: false }),
      'osd out': () => set({ in: false, autoOut: false }),
      'osd down': () => named.map((osd) => model.markDown(osd)),
      'osd set-group': () => set({ noout: true }),
      'osd unset-group': () => set({ noout: false }),
      'osd crush reweight': () => set({ weight }),
      'osd reweight': () =>
        set({ in: weight > 0, reweight: weight % 1 || undefined, ...(weight > 0 && { autoOut: false, fresh: false }) }),
      'osd crush create-or-move': () => {
        const [host, rack] = ['host', 'rack'].map(
          (type) => new RegExp(`${type}=([^,]+)`).exec(String(command.args))?.[1],
        );
        if (host !== undefined) state.hosts.set(host, rack);
        set({ host, rack, ...(named[0]?.host === undefined && { weight }) });
      },
      'osd pg-upmap-items': () => {
        const flat = [id ?? []].flat();
        state.redirects.set(
          String(pgid),
          flat.flatMap((from, index): [number, number][] => (index % 2 ? [] : [[from, flat[index + 1] ?? -1]])),
        );
      },
      'osd rm-pg-upmap-items': () => state.redirects.delete(String(pgid)),
      'osd destroy': () => take('keep'),
      'osd purge': () => take('free'),
      'osd purge-new': () => take('free'),
      'osd crush rm': () =>
        state.osds.some((osd) => osd?.host === name) ? refuse(prefix, 'ENOTEMPTY') : state.hosts.delete(String(name)),
      'osd set': () => state.flags.add(String(key)),
      'osd unset': () => state.flags.delete(String(key)),
      'osd pg-upmap': () => state.pins.set(String(pgid), [id ?? []].flat()),
      'osd rm-pg-upmap': () => state.pins.delete(String(pgid)),
      'osd blocklist': () =>
        command.blocklistop === 'add'
          ? state.blocklist.set(String(addr), Date.now() + 1000 * Number(JSON.stringify(command.expire)))
          : state.blocklist.delete(String(addr)),
      'config set': () => (state.balancer = command.value === 'true'),
      'auth rm': () => state.keys.delete(String(command.entity)),
    };
    (changes[prefix] ?? (() => refuse(prefix, 'EINVAL')))();
    model.changed();
  }
}

/** "pg ls" looks at the acting set alone, and takes a PG that has any of the states. */
export function isListed(
  { state, acting }: Pick<PgReport, 'state' | 'acting'>,
  { prefix, osd, states }: Command,
): boolean {
  const isOn = osd === undefined || (prefix === 'pg ls-by-primary' ? acting[0] === osd : acting.includes(osd));
  return isOn && (states?.some((one) => state.split('+').includes(one)) ?? true);
}

export function refuseDown({ prefix, osd }: Command): never {
  throw new CephError(`"${prefix}"`, -constants.errno.EAGAIN, `osd ${osd} is not up`);
}

export function refuse(what: string, code: keyof typeof constants.errno): never {
  throw new CephError(`"${what}"`, -constants.errno[code]);
}

/** In place of osdmaptool, on what this model gives for "osd getmap". */
export async function placementAfter(
  encoded: Buffer,
  { out = [], in: marked = [], crushWeights = [] }: Change,
  withRaw = true,
): Promise<Placement> {
  const map = JSON.parse(encoded.toString()) as Pick<Cluster, 'domain'> & {
    osds: (
      | [up: boolean, isIn: boolean, weight: number, host: string | null, rack: string | null, reweight: number | null]
      | null
    )[];
    redirects: [string, [number, number][]][];
    shuffles?: boolean;
    pins: [string, number[]][];
    pgs: number;
  };
  const osds = map.osds.map((osd, id): Placed | undefined => {
    if (!osd) return undefined;
    const [up, isIn, weight, host, rack, reweight] = osd;
    return {
      id,
      up: up || marked.includes(id),
      in: (isIn || marked.includes(id)) && !out.includes(id),
      weight: crushWeights.find((one) => one.id === id)?.weight ?? weight,
      reweight: marked.includes(id) ? undefined : (reweight ?? undefined),
      host: host ?? undefined,
      rack: rack ?? undefined,
    };
  });
  const after = { ...map, osds, pins: new Map(map.pins), redirects: new Map(map.redirects) };
  return new Map(
    Array.from({ length: map.pgs }, (_, index) => {
      const { raw, up } = place(after, index);
      return [pgId(index), { raw: withRaw ? raw : up, up }];
    }),
  );
}
