import {
  describeTarget,
  formatBytes,
  isFinal,
  isForecast,
  type OsdOperation,
  plural,
  type Progress,
} from '@spirula/api';
import { stateView } from '../../commands/status.ts';
import { ago, type Html, html, tableOf, withCommands } from '../html.ts';
import type { ViewModel } from '../view-model.ts';
import { badge, statusCard } from './status-card.ts';

const [mostRunning, mostEnded, mostSteps] = [20, 3, 12];

function bar({ pgsLeft, bytesLeft = 0, bytesTotal = 0, finishAt }: Progress): Html {
  return html`<p>
    <progress aria-label="Data moved" max="${bytesTotal || 1}" value="${bytesTotal - bytesLeft}"></progress>
    ${plural(pgsLeft, 'PG')} and ${formatBytes(bytesLeft)} left${finishAt && html`, ending about ${ago(finishAt)}`}
  </p>`;
}

function timeline({ metadata, spec, status }: OsdOperation): Html {
  const { phase = 'Pending', steps = [], forecast, progress } = status;
  const ended = isFinal(phase);
  const shown = steps.slice(ended ? -1 : -mostSteps);
  const step = (one: (typeof steps)[number]): Html =>
    html`<li><b>${one.phase}</b> <span class="soft">${ago(one.at)}</span><br />${withCommands(one.message)}</li>`;
  return html`<article class="card">
    <h3>
      ${spec.action} ${describeTarget(spec.target)} ${badge(stateView(status).state, phase)}
      <span class="soft">${metadata.name}</span>
    </h3>
    ${forecast && !ended && html`<p class="soft">Forecast: ${forecast.verdict}. ${forecast.message}</p>`}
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
    ${progress && bar(progress)} ${!ended && html`<div class="now">${statusCard(status)}</div>`}
  </article>`;
}

export function operations({ operations: all }: ViewModel): Html {
  const newest = all
    .filter(({ spec }) => !isForecast(spec))
    .sort((a, b) => b.metadata.creationTimestamp.localeCompare(a.metadata.creationTimestamp));
  const [running, ended] = [false, true].map((wanted) =>
    newest.filter(({ status }) => isFinal(status.phase) === wanted),
  ) as [OsdOperation[], OsdOperation[]];
  return html`${running.length === 0 && html`<p class="soft">None is running.</p>`}${[...running.slice(0, mostRunning), ...ended.slice(0, mostEnded)].map(timeline)}
  ${running.length > mostRunning && html`<p>And ${running.length - mostRunning} more: <code>spirula status</code></p>`}`;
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

export function trail({ trail: entries, audited }: ViewModel): Html {
  const rows = entries.map(({ time, what, who, message }) => [ago(time), what, ...(audited ? [who] : []), message]);
  const source = audited
    ? 'Every decision and act of the last hour, newest first.'
    : html`Kubernetes' Events. For every decision and act, with who asked, add <code>--nats</code>.`;
  return html`<p class="soft">${source}</p>
    ${rows.length > 0 && tableOf('The audit trail', ['When', 'What', ...(audited ? ['For'] : []), 'Message'], rows)}`;
}
