import { gunzipSync, gzipSync } from 'node:zlib';
import { z } from 'zod';

// The health monitor keeps Ceph's table of OSDs and its health checks in a ConfigMap, for a user who can reach Kubernetes
// but not Ceph. They are not in the OsdCluster's status, because that status must not grow with the cluster.

export const ReportedOsd = z.object({
  id: z.number(),
  state: z.enum(['up', 'down', 'destroyed']),
  in: z.boolean(),
  /** The CRUSH buckets above it, from the root down, as in "root=default host=n1". */
  location: z.string(),
  class: z.string().optional(),
  weight: z.number(),
  reweight: z.number(),
  /** Ceph has no size for an OSD that is down or out. */
  sizeBytes: z.number().optional(),
  usedBytes: z.number().optional(),
  pgs: z.number().optional(),
  version: z.string().optional(),
  latencyMs: z.number().optional(),
  /** Ceph's name for the device, which is made of its vendor, model and serial. */
  device: z.string().optional(),
  wearPercent: z.number().optional(),
  failsBy: z.string().optional(),
});
export type ReportedOsd = z.infer<typeof ReportedOsd>;

export const HealthCheck = z.object({
  code: z.string(),
  severity: z.string(),
  /** Ceph's own sentence. */
  message: z.string(),
  /** The first lines of "ceph health detail". */
  details: z.array(z.string()),
  /** The OSDs that the details name. */
  osds: z.array(z.number()),
});
export type HealthCheck = z.infer<typeof HealthCheck>;

const CephReport = z.object({ at: z.string(), osds: z.array(ReportedOsd), checks: z.array(HealthCheck) });
export type CephReport = z.infer<typeof CephReport>;

export const reportName = (cluster: string): string => `spirula-${cluster}-fullness`;

/** The report is compressed, since that of 10,000 OSDs would not fit in a ConfigMap. */
export const reportData = (report: CephReport): Record<string, string> => ({
  report: gzipSync(JSON.stringify(report)).toString('base64'),
});

/** Returns undefined if the ConfigMap holds no report, or a damaged one. The health monitor then writes it again. */
export function reportIn(data: Record<string, string> = {}): CephReport | undefined {
  try {
    const text = gunzipSync(Buffer.from(data.report ?? '', 'base64'), { maxOutputLength: 2 ** 26 }).toString();
    return CephReport.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

export const percentUsed = ({ sizeBytes, usedBytes = 0 }: ReportedOsd): number | undefined =>
  sizeBytes ? (100 * usedBytes) / sizeBytes : undefined;

/** Returns how full each OSD is, in whole percent. */
export const fullnessOf = (report: CephReport | undefined): Map<number, number> =>
  new Map(report?.osds.flatMap((osd) => (osd.sizeBytes ? [[osd.id, Math.round(percentUsed(osd) ?? 0)] as const] : [])));
