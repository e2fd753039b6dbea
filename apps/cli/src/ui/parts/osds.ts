import { plural } from '@spirula/api';
import { claimsByOsd } from '../../claims.ts';
import { osdColumns, type OsdRow, osdRows, treeOf } from '../../osd-table.ts';
import { type Html, html, pageAmong, tableOf } from '../html.ts';
import type { ViewModel } from '../view-model.ts';

const [perPage, binPercent] = [60, 2];
const titles = [
  'Name',
  ...osdColumns.map((title) => (title === 'PGS' ? 'PGs' : title[0] + title.slice(1).toLowerCase())),
];

/** Draws how many OSDs are how full. The narrower the heap, the more of the cluster can be used. */
function evenness(rows: OsdRow[]): Html {
  const percents = rows
    .flatMap(({ id, usedPercent }) => (usedPercent === undefined ? [] : [{ id, usedPercent }]))
    .toSorted((a, b) => a.usedPercent - b.usedPercent);
  const [emptiest, fullest] = [percents[0], percents.at(-1)];
  if (!emptiest || !fullest) return html``;
  const bins = [
    ...Map.groupBy(percents, ({ usedPercent }) => Math.floor(Math.min(usedPercent, 99) / binPercent) * binPercent),
  ];
  const top = Math.max(...bins.map(([, some]) => some.length));
  const bars = bins.map(([from, { length }]) => {
    const height = Math.max(1, (20 * length) / top);
    return html`<rect
      class="${from >= 84 ? 'warning' : 'up'}"
      x="${from}"
      y="${20 - height}"
      width="${binPercent - 0.2}"
      height="${height}"
      ><title>${plural(length, 'OSD')} from ${from}%</title></rect
    >`;
  });
  return html`<figure>
    <figcaption>
      How full the OSDs are: from ${Math.round(emptiest.usedPercent)}% (osd.${emptiest.id}) to
      ${Math.round(fullest.usedPercent)}% (osd.${fullest.id})
    </figcaption>
    <svg class="bins" viewBox="0 0 100 20" preserveAspectRatio="none" aria-hidden="true">${bars}</svg>
    <p class="axis soft" aria-hidden="true"><span>0%</span><span>50%</span><span>100%</span></p>
  </figure>`;
}

export function osds({ report, nodes, rooks, claims }: ViewModel, query: URLSearchParams): Html {
  if (!report) return html`<p class="soft">The health monitor has not reported them yet.</p>`;
  const rows = osdRows(report, nodes, rooks, claimsByOsd(claims));
  const [lines, links] = pageAmong(treeOf(rows), perPage, query, 'osds', 'tree');
  const cells = lines.map(({ depth, name, cells: own }) => [
    html`${'\u2003'.repeat(depth)}${name.startsWith('osd.') ? name : html`<b>${name}</b>`}`,
    ...osdColumns.map((_, column) => own[column]),
  ]);
  return html`${evenness(rows)}
  ${tableOf('The OSDs', titles, cells, (index) => `tree-${lines[index]?.name.replace(' ', '-')}`)} ${links}`;
}
