import { Balancer } from '../models/balancer.ts';
import { sleep } from '../stage.ts';
import { remove, replace, type Workflow } from './person.ts';

// In these workflows, data moves that the operation has not asked for.

export const movement: Record<string, Workflow> = {
  'remove beside a balancer that never rests': {
    site: 'shared',
    async run(stage) {
      const { ceph } = stage.world;
      const { id } = stage.osdOn('n2');
      const balancer = new Balancer(ceph);
      const isPurged = (): boolean => ceph.state.osds[id] === undefined;
      const balance = async (): Promise<void> => {
        while (!isPurged()) {
          // The moves end at different times, so there is no moment at which every PG is clean.
          for (const index of ceph.state.pgs.keys()) balancer.move(5000 + 1370 * index);
          await sleep(200);
        }
        balancer.undoAll();
      };
      await Promise.all([balance(), remove(stage, 'n2')]);
    },
  },
  'replace an OSD whose PGs came unreported': {
    site: 'four',
    async run(stage) {
      const { ceph, commands } = stage.world;
      const { id, uuid } = stage.osdOn('n2');
      commands.run({ prefix: 'osd out', ids: [String(id)] });
      await stage.until('the PGs to leave', () => ceph.isClean);
      // The manager goes on believing that the OSD is empty, while it is filled again and its next drain is slow.
      ceph.deafUntil = Date.now() + 25_000;
      stage.world.blurFor(25_000);
      commands.run({ prefix: 'osd in', ids: [String(id)] });
      await sleep(4000);
      for (const pg of ceph.state.pgs) if (pg.holders.includes(uuid)) pg.heldUntil = Date.now() + 20_000;
      await replace(stage, 'n2');
    },
  },
};
