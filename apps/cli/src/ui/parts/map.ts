import { digestOf, formatBytes, osdNames, plural } from '@spirula/api';
import { osdIdIn } from '../../session.ts';
import { type Content, type Html, html, tableOf, withCommands } from '../html.ts';
import { type Cell, needsAttention, type DiskGroup, type State, states, worstOf } from '../disk-groups.ts';
import { statusCard } from './status-card.ts';

const mostFound = 100;
const addressOf = (name: string): string => `?node=${encodeURIComponent(name)}#detail`;
const linkTo = (name: string): Html => html`<a href="${addressOf(name)}">${name}</a>`;

/** Renders a disk's icon. The icon fills from the bottom, in tenths, to show how full the disk is. */
const icon = (state: State, percent = 0, title = ''): Html =>
  html`<i class="${state} f${Math.ceil(percent / 10)}" title="${title}">${states[state].sign}</i>`;
const nameOf = ({ serial, path }: Cell): string => `${path}${serial === undefined ? '' : ` (${serial})`}`.trim();

export const legend = html`<ul class="legend">
  ${(Object.keys(states) as State[]).map((state) => html`<li><span aria-hidden="true">${icon(state, state === 'up' ? 50 : 0)}</span> ${states[state].words}${state === 'up' && ', and how full'}</li>`)}
</ul>`;

/** Renders a rack. Each node is a single stop for the Tab key, and links to the table that lists the node's disks. */
export function rack(name: string, diskGroups: DiskGroup[]): Html {
  const card = ({ name: own, cells }: DiskGroup): Html => {
    const worst = worstOf(cells.map(({ state }) => state));
    const told = [...Map.groupBy(cells, ({ state }) => state)].map(
      ([state, some]) => `${states[state].words}: ${some.length}`,
    );
    const icons = cells.map(
      (cell) =>
        html`<span
          >${icon(cell.state, cell.percent, nameOf(cell))}${cell.state !== 'metadata' && cell.osds.join(' ')}</span
        >`,
    );
    return html`<li>
      <a id="node-${own}" class="node ${needsAttention(worst) && worst}" href="${addressOf(own)}"
        ><b>${own}</b><span class="disks" role="img" aria-label="${told.join(', ') || 'No disks'}">${icons}</span></a
      >
    </li>`;
  };
  return html`<h3>${name}</h3>
    <ul class="nodes">
      ${diskGroups.map(card)}
    </ul>`;
}

function disks(caption: string, rows: { diskGroup: DiskGroup; cell: Cell }[]): Html {
  const row = ({
    diskGroup,
    cell: { path, serial, slot, sizeBytes, osds, state, percent, reason },
  }: (typeof rows)[number]): Content[] => [
    linkTo(diskGroup.name),
    html`<span aria-hidden="true">${icon(state, percent)}</span> ${states[state].words}`,
    path,
    serial && html`<code>${serial}</code>`,
    slot,
    sizeBytes === undefined ? '' : formatBytes(sizeBytes),
    osds.length > 0 && osdNames(osds),
    percent === undefined ? '' : `${percent}%`,
    withCommands(reason),
  ];
  return tableOf(
    caption,
    ['Where', 'State', 'Device', 'Serial', 'Slot', 'Size', 'OSDs', 'Full', 'Reason'],
    rows.map(row),
    (index) =>
      `disk-${digestOf(JSON.stringify([rows[index]?.diskGroup.name, rows[index]?.cell.path, rows[index]?.cell.serial]))}`,
  );
}

/** Renders the disks of the chosen node, or the disks that a search finds. */
export function detail(diskGroups: DiskGroup[], query: URLSearchParams): Html {
  const [node, find] = [query.get('node'), query.get('find')?.trim().toLowerCase()];
  const all = diskGroups.flatMap((diskGroup) =>
    node === null || diskGroup.name === node ? diskGroup.cells.map((cell) => ({ diskGroup, cell })) : [],
  );
  if (node !== null) {
    const diskGroup = diskGroups.find(({ name }) => name === node);
    return html`<h3>${node}</h3>
      ${diskGroup ? [statusCard(diskGroup.status), disks(`The disks of ${node}`, all)] : html`<p>It is not a storage node.</p>`}`;
  }
  if (!find) return html`<p class="soft">Choose a node on the map, or search.</p>`;
  const id = osdIdIn(find);
  const [, host, disk] = /^([^:]+):(.+)$/.exec(find) ?? [];
  const found = all.filter(({ diskGroup: { name }, cell: { osds, serial = '', path } }) => {
    if (id !== undefined) return osds.includes(id) || serial.toLowerCase() === find;
    const has = (part: string, ...texts: string[]): boolean => texts.some((text) => text.toLowerCase().includes(part));
    return has(find, name, serial, path) || (name.toLowerCase() === host && has(disk ?? '', serial, path));
  });
  return html`<h3>${plural(found.length, 'disk')} found${found.length > mostFound && `; the first ${mostFound}`}</h3>
    ${found.length > 0 && disks('The disks that were found', found.slice(0, mostFound))}`;
}
