import {
  describeTarget,
  digestOf,
  type Forecast,
  formatBytes,
  fullnessOf,
  isFinal,
  isForecast,
  type OsdOperation,
  plural,
  type Progress,
} from '@spirula/api';
import { stateView } from '../../state-view.ts';
import { ago, type Content, type Html, html, pageAmong, tableOf, withCommands } from '../html.ts';
import type { TrailEntry, ViewModel } from '../view-model.ts';
import { badge, statusCard } from './status-card.ts';

const [perPage, mostSteps, mostDecisions] = [5, 12, 100];

function bar({ pgsLeft, bytesLeft = 0, bytesTotal = 0, finishAt }: Progress): Html {
  return html`<p>
    <progress aria-label="Data moved" max="${bytesTotal || 1}" value="${bytesTotal - bytesLeft}"></progress>
    ${plural(pgsLeft, 'PG')} and ${formatBytes(bytesLeft)} left${finishAt && html`, expected to end ${ago(finishAt)}`}
  </p>`;
}

/** Draws the bytes that have been left to move, over the time for which the page's server has been watching. */
function curve(samples: { at: number; bytesLeft: number }[] = []): Content {
  const [first, last] = [samples[0], samples.at(-1)];
  if (!first || !last || last.at <= first.at) return undefined;
  const top = Math.max(1, ...samples.map(({ bytesLeft }) => bytesLeft));
  const points = samples.map(
    ({ at, bytesLeft }) =>
      `${((300 * (at - first.at)) / (last.at - first.at)).toFixed(1)},${(38 - (36 * bytesLeft) / top).toFixed(1)}`,
  );
  return html`<figure>
    <svg class="curve" viewBox="0 0 300 40" preserveAspectRatio="none" aria-hidden="true">
      <polyline points="${points.join(' ')}" />
    </svg>
    <figcaption class="soft">
      Left to move: ${formatBytes(first.bytesLeft)} ${ago(new Date(first.at).toISOString())},
      ${formatBytes(last.bytesLeft)} now
    </figcaption>
  </figure>`;
}

function forecastOf({ verdict, message, fullest }: Forecast, fullness: Map<number, number>): Html {
  const meter = (words: string, percent = 0): Html =>
    html`<label class="meter"
      >${words} <meter max="100" high="85" optimum="0" value="${percent}"></meter> ${percent}%</label
    >`;
  return html`<p class="soft">Forecast: ${verdict}. ${message}</p>
    ${fullest && fullness.has(fullest.osd) && html`<p>${meter(`osd.${fullest.osd} now`, fullness.get(fullest.osd))} ${meter('afterwards', fullest.percent)}</p>`}`;
}

function decisions(uid: string, entries: TrailEntry[] = []): Content {
  const shown = entries.slice(0, mostDecisions);
  const rows = shown.map(
    ({ id, time, message }) =>
      html`<li id="decision-${digestOf(id)}"><span class="soft">${ago(time)}</span> ${message}</li>`,
  );
  return (
    rows.length > 0 &&
    html`<details id="decisions-${uid}">
      <summary>
        ${entries.length > shown.length ? `The last ${shown.length} of ` : ''}${entries.length} decisions and acts
      </summary>
      <ol>
        ${rows}
      </ol>
    </details>`
  );
}

function timeline({ metadata, spec, status }: OsdOperation, model: ViewModel, fullness: Map<number, number>): Html {
  const own = Map.groupBy(
    model.trail.filter(
      ({ operation, time }) =>
        operation === metadata.name && Date.parse(time) >= Date.parse(metadata.creationTimestamp),
    ),
    ({ level }) => level,
  );
  const changes = (own.get('change') ?? [])
    .toReversed()
    .map(({ time, message }) => html`<p>${message} <span class="soft">${ago(time)}</span></p>`);
  const { phase = 'Pending', steps = [], forecast, progress } = status;
  const ended = isFinal(phase);
  const shown = steps.slice(ended ? -1 : -mostSteps);
  const step = (one: (typeof steps)[number]): Html =>
    html`<li><b>${one.phase}</b> <span class="soft">${ago(one.at)}</span><br />${withCommands(one.message)}</li>`;
  return html`<article class="card" id="operation-${metadata.uid}">
    <h3>
      ${spec.action} ${describeTarget(spec.target)} ${badge(stateView(status).state, phase)}
      <span class="soft">${metadata.name}</span>
    </h3>
    ${changes} ${forecast && !ended && forecastOf(forecast, fullness)}
    ${
      ended &&
      steps.length > 1 &&
      html`<details id="steps-${metadata.uid}">
        <summary id="more-${metadata.uid}">${plural(steps.length - 1, 'earlier step')}</summary>
        <ol class="steps">
          ${steps.slice(0, -1).map(step)}
        </ol>
      </details>`
    }
    ${
      shown.length > 0 &&
      html`<ol class="steps">
        ${shown.map(step)}
      </ol>`
    }
    ${progress && bar(progress)}
    ${progress && ['Draining', 'Filling'].includes(phase) && curve(model.history.get(metadata.uid))}
    ${!ended && html`<div class="now">${statusCard(status)}</div>`} ${decisions(metadata.uid, own.get('detail'))}
  </article>`;
}

export function operations(model: ViewModel, query: URLSearchParams): Html {
  const newest = model.operations
    .filter(({ spec }) => !isForecast(spec))
    .sort((a, b) => b.metadata.creationTimestamp.localeCompare(a.metadata.creationTimestamp));
  const [running, ended] = [false, true].map((wanted) =>
    newest.filter(({ status }) => isFinal(status.phase) === wanted),
  ) as [OsdOperation[], OsdOperation[]];
  const [shown, links] = pageAmong(
    [...running, ...ended],
    Math.max(perPage, Math.min(running.length, 20)),
    query,
    'operations',
    'doing',
  );
  const fullness = fullnessOf(model.report);
  return html`${running.length === 0 && html`<p class="soft">None is running.</p>`}
  ${shown.map((operation) => timeline(operation, model, fullness))} ${links}`;
}

export function canaries({ canaries: all }: ViewModel): Html {
  if (all.length === 0) return html`<p class="soft">None that you may see.</p>`;
  const errors = (figures?: { errors: number; passes: number }): string =>
    figures ? `${figures.errors} of ${figures.passes}` : '';
  const rows = all.map(({ spec, status }) => [
    spec.service,
    spec.image,
    badge(stateView(status).state, status.phase ?? 'Pending'),
    spec.shadow ? 'shadow' : `${status.weight ?? 0}%`,
    errors(status.canary),
    errors(status.stable),
    statusCard(status),
  ]);
  return tableOf('Canaries', ['Service', 'Image', 'Phase', 'Share', 'Its errors', "Stable's", 'Detail'], rows);
}
