import type { CommonStatus } from '@spirula/api';
import { stateView } from '../../state-view.ts';
import { html, type Html, lasting, withCommands } from '../html.ts';

const signs: Record<string, string> = { Ready: '✓', Reconciling: '↻', Stalled: '!' };

export const badge = (state: string, words = state): Html =>
  html`<span class="badge ${state}"><span aria-hidden="true">${signs[state] ?? '?'}</span> ${words}</span>`;

/** Renders the message in an object's status, and what the object is waiting for. */
export function statusCard(status: CommonStatus): Html {
  const { message, waiting } = stateView(status);
  return html`<p>${withCommands(message)}</p>
    ${waiting && html`<p class="soft">Waiting for ${lasting(waiting.since)}. ${withCommands(waiting.next)}</p>`}`;
}
