import { digestOf } from '@spirula/api';
import { needsOf } from '../needs/needs.ts';
import { type Html, html } from './html.ts';
import { attention, summary } from './parts/attention.ts';
import { detail, legend, rack } from './parts/map.ts';
import { canaries, operations } from './parts/operations.ts';
import { osds } from './parts/osds.ts';
import { trail } from './parts/trail.ts';
import { diskGroupsOf } from './disk-groups.ts';
import type { ViewModel } from './view-model.ts';

/**
 * Returns the pieces of the page that change, keyed by the id of the element that each piece fills. A piece comes
 * before the pieces that are nested in it.
 */
export function piecesOf(model: ViewModel, query: URLSearchParams): Map<string, Html> {
  const [diskGroups, needs] = [diskGroupsOf(model), needsOf(model)];
  const racks = [...Map.groupBy(diskGroups, (diskGroup) => diskGroup.rack)].map(
    ([name, own]) => [`rack-${digestOf(name)}`, rack(name, own)] as const,
  );
  return new Map([
    ['summary', summary(model, needs)],
    ['attention', attention(model, needs)],
    ['operations', operations(model, query)],
    ['detail', detail(diskGroups, query)],
    ['racks', html`${racks.map(([id]) => html`<div id="${id}"></div>`)}`],
    ...racks,
    ['osds', osds(model, query)],
    ['canaries', canaries(model)],
    ['trail', trail(model, query)],
  ]);
}

/** Returns a digest for each piece, by which a browser says what it has. */
export const digestsOf = (pieces: Map<string, Html>): Map<string, string> =>
  new Map(pieces.entries().map(([id, { text }]) => [id, digestOf(id + text)]));

export function pageOf(model: ViewModel, query: URLSearchParams): Html {
  const pieces = piecesOf(model, query);
  const piece = (id: string): Html => html`<div id="${id}">${pieces.get(id)}</div>`;
  const racks = [...pieces.keys()].filter((id) => id.startsWith('rack-'));
  return html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>${model.cluster.metadata.name} · Spirula</title>
        <link rel="stylesheet" href="style.css" />
        <script type="module" src="script.js"></script>
      </head>
      <body data-digests="${[...digestsOf(pieces).values()].join(' ')}">
        <header>
          <nav aria-label="Sections">
            <b>Spirula</b> <a href="#doing">Operations</a> <a href="#map">Map</a> <a href="#tree">OSDs</a>
            <a href="#canary">Canaries</a>
            <a href="#audit">Audit trail</a>
            <span id="link" role="status">Connecting</span>
          </nav>
          ${piece('summary')}
        </header>
        <main>
          <section>
            <h2>Needs you</h2>
            <div id="attention" aria-live="polite">${pieces.get('attention')}</div>
          </section>
          <section>
            <h2 id="doing">Operations</h2>
            ${piece('operations')}
          </section>
          <section class="wide">
            <h2>Disks</h2>
            <form role="search" action="#detail">
              <label
                >OSD, serial, node or NODE:DISK <input name="find" type="search" value="${query.get('find') ?? ''}"
              /></label>
              <button>Find</button>
            </form>
            <div id="detail" class="scroll" tabindex="0" role="group" aria-label="The chosen disks">
              ${pieces.get('detail')}
            </div>
          </section>
          <section class="wide">
            <h2 id="map">Map</h2>
            ${legend}
            <div id="racks">${racks.map(piece)}</div>
          </section>
          <section class="wide">
            <h2 id="tree">OSDs</h2>
            <div id="osds" class="scroll" tabindex="0" role="group" aria-labelledby="tree">${pieces.get('osds')}</div>
          </section>
          <section class="wide">
            <h2 id="canary">Canaries</h2>
            <div id="canaries" class="scroll" tabindex="0" role="group" aria-labelledby="canary">
              ${pieces.get('canaries')}
            </div>
          </section>
          <section class="wide">
            <h2 id="audit">Audit trail</h2>
            <form action="#audit" aria-label="Filter the audit trail">
              <label>User, OSD or any word <input name="filter" value="${query.get('filter') ?? ''}" /></label>
              <label
                ><input name="details" type="checkbox" ${query.has('details') && 'checked'} /> With each decision and
                act</label
              >
              <button>Filter</button>
            </form>
            <div id="trail" class="scroll" tabindex="0" role="group" aria-labelledby="audit">
              ${pieces.get('trail')}
            </div>
          </section>
        </main>
      </body>
    </html>`;
}
