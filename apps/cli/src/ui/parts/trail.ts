import { digestOf } from '@spirula/api';
import { ago, type Html, html, pageAmong, tableOf, withCommands } from '../html.ts';
import { mostPerLevel } from '../trail.ts';
import type { TrailEntry, ViewModel } from '../view-model.ts';

/** Renders what people did, then what happened. Single decisions are folded under their operation, unless asked for. */
export function trail({ trail: entries, withoutNats }: ViewModel, query: URLSearchParams): Html {
  const words = (query.get('filter') ?? '').toLowerCase().split(/\s+/).filter(Boolean);
  // A word such as osd.1 must not find osd.12.
  const patterns = words.map(
    (word) => new RegExp(word.replaceAll(/[^a-z0-9]/g, '\\$&') + (/\d$/.test(word) ? '(?!\\d)' : ''), 'i'),
  );
  const found = entries.filter(({ what, who = '', operation = '', message }) =>
    patterns.every((pattern) => pattern.test(`${what} ${who} ${operation} ${message}`)),
  );
  const section = (title: string, parameter: string, size: number, some: TrailEntry[], user?: string): Html => {
    const [shown, links] = pageAmong(some, size, query, parameter, 'audit');
    const rows = shown.map(({ time, what, who, message }) => [
      ago(time),
      what,
      ...(user ? [who] : []),
      withCommands(message),
    ]);
    const idOf = (index: number): string => `event-${digestOf(shown[index]?.id ?? '')}`;
    return html`<h3>${title}</h3>
      ${rows.length > 0 ? tableOf(title, ['When', 'What', ...(user ? [user] : []), 'Message'], rows, idOf) : html`<p class="soft">Nothing.</p>`}
      ${links}`;
  };
  if (withoutNats !== undefined)
    return html`<p class="soft">These are Kubernetes' Events, which name no user. ${withoutNats}</p>
      ${section('What happened', 'events', 25, found)}`;
  const levels = query.has('details') ? ['news', 'detail'] : ['news'];
  return html`<p class="soft">
      The last day, up to ${mostPerLevel} entries of each kind. For more, run <code>spirula audit log</code>.
    </p>
    ${section(
      'What people did',
      'changes',
      10,
      found.filter(({ level }) => level === 'change'),
      'By',
    )}
    ${section(
      'What happened',
      'events',
      25,
      found.filter(({ level }) => levels.includes(level)),
      'For',
    )}`;
}
