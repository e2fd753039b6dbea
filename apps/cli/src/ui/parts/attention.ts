import { describeTarget, isFinal, osdNames, plural } from '@spirula/api';
import { stateView } from '../../commands/status.ts';
import { ago, type Html, html, withCommands } from '../html.ts';
import type { DiskGroup } from '../disk-groups.ts';
import type { ViewModel } from '../view-model.ts';
import { linkTo } from './map.ts';
import { badge, statusCard } from './status-card.ts';

const mostShown = 8;

export function summary({ cluster: { metadata, status }, problems }: ViewModel): Html {
  const { state, reason } = stateView(status);
  const { osds = 0, up = 0, ceph, update } = status;
  return html`<h1>${metadata.namespace}/${metadata.name} ${badge(state, `${state}: ${reason}`)}</h1>
    <ul class="figures">
      <li><b>${up}</b> of ${plural(osds, 'OSD')} up</li>
      <li><b>${status.in ?? 0}</b> in</li>
      <li>Ceph: <b>${ceph?.health ?? 'Unknown'}</b> ${ceph?.checks?.join(', ')}</li>
      ${ceph?.pgsClean !== undefined && html`<li>${ceph.pgsClean ? 'All PGs are clean' : 'Some PGs are not clean'}</li>`}
      ${Boolean(update?.outdated) && html`<li><b>${update?.outdated}</b> to update</li>`}
    </ul>
    ${state !== 'Ready' && statusCard(status)} ${problems.map((problem) => html`<p class="card down">${problem}</p>`)}`;
}

/** Renders the tasks that only a person can do, with the most urgent first. */
export function attention({ cluster: { metadata, status }, operations }: ViewModel, diskGroups: DiskGroup[]): Html {
  const running = operations.filter((operation) => !isFinal(operation.status.phase));
  const cards = [
    ...diskGroups.flatMap(({ name, cells }) =>
      cells
        .filter(({ state }) => state === 'pull')
        .map(
          ({ name: disk, osds, reason }) =>
            html`<li class="card pull">
              <h3>⏏ Pull ${disk} from ${linkTo(name)}</h3>
              <p>${reason} It held ${osdNames(osds)}.</p>
            </li>`,
        ),
    ),
    ...running
      .filter(({ spec, status: own }) => spec.proposed && !spec.approved && !own.osds)
      .map(
        ({ metadata: { name }, spec, status: own }) =>
          html`<li class="card warning">
            <h3>! Proposed: ${spec.action.toLowerCase()} ${describeTarget(spec.target)}</h3>
            <p>${stateView(own).message}</p>
            <p>
              To approve it: <code>spirula approve ${name} -n ${metadata.namespace} --cluster ${metadata.name}</code>
            </p>
          </li>`,
      ),
    ...running
      .filter(({ status: own }) => stateView(own).state === 'Stalled' && own.waiting?.reason !== 'AwaitingApproval')
      .map(
        ({ metadata: { name }, status: own }) =>
          html`<li class="card down">
            <h3>! ${name} has stalled</h3>
            ${statusCard(own)}
          </li>`,
      ),
    ...[...Map.groupBy(status.troubles ?? [], ({ osd }) => osd)].map(([osd, troubles]) => {
      const last = troubles.at(-1);
      return html`<li class="card down">
        <h3>
          ✕ <a id="trouble-${osd}" href="?find=osd.${osd}#detail">osd.${osd}</a>:
          ${troubles.map(({ kind }) => kind).join(', ')}
        </h3>
        <p>${last?.message} Since ${last && ago(last.since)}.</p>
        <p class="soft">${withCommands(last?.next)}</p>
      </li>`;
    }),
  ];
  if (cards.length === 0)
    return html`<p class="soft">${stateView(status).state === 'Stalled' ? 'Only what is said above.' : 'Nothing.'}</p>`;
  return html`<ul class="cards">
      ${cards.slice(0, mostShown)}
    </ul>
    ${cards.length > mostShown && html`<p>And ${cards.length - mostShown} more: <code>spirula status</code></p>`}`;
}
