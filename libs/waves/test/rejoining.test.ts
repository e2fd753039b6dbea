import { Ceph, haveRejoined } from '@spirula/ceph';
import { cephOsd, osdMap, pgDump, pool } from '@spirula/ceph/fixtures';
import type { CephView } from '@spirula/osd-workloads';
import { expect, test } from 'vitest';
import { readRejoining } from '../src/rejoining.ts';

const wave = Array.from({ length: 30 }, (_, id) => cephOsd({ id, upFrom: 100 + id }));

test.each([
  [200, true],
  [99, false],
])(
  "with one of osd.0's clean PGs last reported in epoch %i, a large wave has rejoined: %s",
  async (epoch, rejoined) => {
    const ceph = new Ceph({
      async send(_, command) {
        const osd = Number(command.osd ?? 0);
        const pgs = [200, osd === 0 ? epoch : 200, 201].map((reported_epoch, index) => ({
          pgid: `1.${osd}${index}`,
          up: [osd, 50, 51],
          acting: [osd, 50, 51],
          reported_epoch,
        }));
        return JSON.stringify({ pg_ready: true, pg_stats: pgDump(...pgs).pg_stats });
      },
    });
    const reports = await readRejoining({ ceph, map: osdMap({ osds: wave, pools: [pool()] }) } as CephView, wave);
    expect(reports.pg_stats).toHaveLength(wave.length);
    expect(haveRejoined(reports, wave)).toBe(rejoined);
  },
);
