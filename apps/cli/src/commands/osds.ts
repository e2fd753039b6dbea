import { NodeSummary, ownLabels } from '@spirula/api';
import { Claim } from '@spirula/kube';
import { claimsByOsd, dataClaimLabels } from '../claims.ts';
import { readReport } from '../needs/read.ts';
import { osdColumns, osdRows, treeOf } from '../osd-table.ts';
import { duration, remark, show, table } from '../output.ts';
import { rookOsds } from '../rook-osds.ts';
import { type GlobalOptions, Session } from '../session.ts';

/** Prints every OSD of the Ceph cluster, whoever runs it, or those below one CRUSH bucket. */
export async function osds(bucket: string | undefined, options: GlobalOptions): Promise<void> {
  const session = await Session.open(options);
  const { kube, namespace, name, cluster } = session;
  const [report, nodes, rooks, claims] = await Promise.all([
    readReport(session),
    kube.list(NodeSummary, namespace, ownLabels(name)),
    rookOsds(session),
    cluster.status.deviceSets?.length ? kube.list(Claim, namespace, dataClaimLabels(name)) : [],
  ]);
  if (!report)
    throw new Error(
      'The health monitor has not reported the OSDs yet. It does so within a minute of reaching Ceph. "spirula doctor" checks that it can.',
    );
  const all = osdRows(report, nodes, rooks, claimsByOsd(claims));
  // Kubernetes allows dots in the name of a node, and CRUSH has dashes in their place.
  const names = [bucket, bucket?.replaceAll('.', '-')];
  const rows = all.filter(
    ({ location }) => bucket === undefined || location.split(' ').some((part) => names.includes(part.split('=')[1])),
  );
  if (bucket !== undefined && rows.length === 0)
    throw new Error(`No OSD is below a CRUSH bucket named ${bucket}. "spirula osds" lists all.`);
  if (cluster.status.ceph?.health === 'Unknown')
    remark(`Ceph does not answer. This is how it was ${duration(Date.now() - Date.parse(report.at))} ago, or later.`);
  show(options, { changedAt: report.at, osds: rows }, () =>
    table(
      ['NAME', ...osdColumns],
      treeOf(rows).map(({ depth, name: own, cells }) => ['  '.repeat(depth) + own, ...cells]),
    ),
  );
}
