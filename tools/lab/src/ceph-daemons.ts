import { inside } from './paths.ts';

export const cephData = `${inside.state}/ceph`;

/** The commands of the lab's monitor and manager, by the names of their processes. */
export const cephDaemons = {
  'ceph-mon': ['ceph-mon', '-d', '-i', 'a', '--mon-data', `${cephData}/mon`],
  'ceph-mgr': ['ceph-mgr', '-d', '-i', 'a', '--mgr-data', `${cephData}/mgr`],
} satisfies Record<string, [string, ...string[]]>;

/** Kept in the monitor's database, so that they reach the OSDs too. */
export const cephSettings = {
  osd_pool_default_pg_autoscale_mode: 'off',
  auth_allow_insecure_global_id_reclaim: 'false',
  mon_data_avail_warn: '1',
  // The benchmark costs each OSD 15 s at its first start.
  osd_mclock_skip_benchmark: 'true',
  osd_mclock_profile: 'high_recovery_ops',
  // Without the benchmark, Ceph would hold recovery to what a spinning disk can do: about 30 objects a second.
  osd_mclock_max_capacity_iops_hdd: '5000',
  // Every wait for clean PGs lasts at least this long. The default is 5.
  mgr_stats_period: '2',
};

/**
 * The scenarios add these. They move a few MiB at a time, and would spend most of each recovery in Ceph's own pauses.
 * The benchmarks do without them, since their figures include those pauses.
 */
export const hurriedSettings = {
  // Every change to the OSD map waits for up to this long, and each PG that moves needs several. The default is 1.
  paxos_propose_interval: '0.2',
  mgr_stats_period: '1',
  mgr_tick_period: '1',
  osd_mclock_override_recovery_settings: 'true',
  osd_max_backfills: '8',
  osd_recovery_max_active: '8',
  osd_recovery_sleep_hdd: '0',
  osd_recovery_sleep_degraded_hdd: '0',
  // RocksDB would log thousands of lines at each start, and a guest is slow at system calls.
  debug_rocksdb: '1',
};
