import { plural } from '@spirula/api';
import { behind, checksOf } from '../../needs/ceph-checks.ts';
import type { Need } from '../../needs/situation.ts';
import { stateView } from '../../state-view.ts';
import { ago, type Html, html, withCommands } from '../html.ts';
import type { ViewModel } from '../view-model.ts';
import { badge, statusCard } from './status-card.ts';

const mostUnfolded = 8;

const looks: Record<Need['kind'], [sign: string, style: string]> = {
  Outage: ['✕', 'down'],
  CephHealth: ['!', 'warning'],
  PullDisk: ['⏏', 'pull'],
  InsertDisk: ['+', 'pull'],
  Approval: ['!', 'warning'],
  Stalled: ['!', 'down'],
  Failed: ['✕', 'down'],
  OsdTrouble: ['✕', 'down'],
  Paused: ['‖', 'warning'],
};

export function summary(model: ViewModel, needs: Need[]): Html {
  const {
    cluster: { metadata, status },
    problems,
  } = model;
  const { state, reason } = stateView(status);
  const { osds = 0, up = 0, ceph, update } = status;
  const headline =
    problems.length > 0
      ? badge('Unknown', 'May be out of date')
      : needs.length > 0
        ? badge('Stalled', 'Needs you')
        : badge(state, `${state}: ${reason}`);
  const checks = checksOf(model).map(
    (check) =>
      html`<li id="check-${check.code}">
        <b>${check.code}</b> ${check.message}. <span class="soft">${behind(check)}</span>
      </li>`,
  );
  return html`<h1>${metadata.namespace}/${metadata.name} ${headline}</h1>
    <ul class="figures">
      <li><b>${up}</b> of ${plural(osds, 'OSD')} up</li>
      <li><b>${status.in ?? 0}</b> in</li>
      <li>Ceph: <b>${ceph?.health ?? 'Unknown'}</b></li>
      ${ceph?.pgsClean !== undefined && html`<li>${ceph.pgsClean ? 'All PGs are clean' : 'Some PGs are not clean'}</li>`}
      ${Boolean(update?.outdated) && html`<li><b>${update?.outdated}</b> to update</li>`}
    </ul>
    ${
      checks.length > 0 &&
      html`<ul aria-label="Ceph's health checks">
        ${checks}
      </ul>`
    }
    ${state !== 'Ready' && needs.length === 0 && statusCard(status)}`;
}

function card({ kind, title, message, next, since, osds: [osd], node }: Need): Html {
  const [sign, style] = looks[kind];
  const find = osd === undefined ? node : `osd.${osd}`;
  return html`<li class="card ${style}">
    <h3>
      <span aria-hidden="true">${sign}</span> ${title} ${since && html`<span class="soft">noticed ${ago(since)}</span>`}
    </h3>
    <p>${withCommands(message)} ${find && html`<a href="?find=${encodeURIComponent(find)}#detail">Show ${find}</a>`}</p>
    <p class="next">${withCommands(next)}</p>
  </li>`;
}

/** Renders what only a person can do. While the cluster cannot be read, that comes first, and no disk is named for pulling. */
export function attention({ problems }: ViewModel, needs: Need[]): Html {
  const cards = [
    ...problems.map((message) =>
      card({
        kind: 'Outage',
        title: 'This page may be out of date',
        message,
        next: 'Check your connection to the cluster.',
        osds: [],
      }),
    ),
    ...needs.filter(({ kind }) => kind !== 'PullDisk' || problems.length === 0).map(card),
  ];
  if (cards.length === 0) return html`<p class="soft">Nothing.</p>`;
  const more = cards.slice(mostUnfolded);
  return html`<ul class="cards">
      ${cards.slice(0, mostUnfolded)}
    </ul>
    ${
      more.length > 0 &&
      html`<details id="more-needs">
        <summary>${more.length} more</summary>
        <ul class="cards">
          ${more}
        </ul>
      </details>`
    }`;
}
