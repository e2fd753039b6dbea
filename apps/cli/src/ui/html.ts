/** Markup, as opposed to text. Only the `html` tag creates markup, so whatever comes from the cluster is escaped. */
export class Html {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

export type Content = Html | string | number | false | undefined | Content[];

function textOf(content: Content): string {
  if (content instanceof Html) return content.text;
  if (Array.isArray(content)) return content.map(textOf).join('');
  return content === false || content === undefined
    ? ''
    : String(content).replaceAll(/[&<>"']/g, (sign) => `&#${sign.codePointAt(0)};`);
}

export function html(markup: TemplateStringsArray, ...contents: Content[]): Html {
  return new Html(markup.map((piece, index) => piece.replaceAll(/\n\s*/g, ' ') + textOf(contents[index])).join(''));
}

/** `idOf` gives a row an id, so that it stays the same element when rows are added before it. */
export function tableOf(caption: string, header: string[], rows: Content[][], idOf?: (index: number) => string): Html {
  const body = rows.map(
    (row, index) =>
      html`<tr ${idOf && html`id="${idOf(index)}"`}>
        ${row.map((cell, column) => html`<td data-title="${header[column]}">${cell}</td>`)}
      </tr>`,
  );
  return html`<table aria-label="${caption}">
    <thead>
      <tr>
        ${header.map((title) => html`<th scope="col">${title}</th>`)}
      </tr>
    </thead>
    <tbody>
      ${body}
    </tbody>
  </table>`;
}

/**
 * Renders a relative time. The page's script keeps the text current, so that the server does not replace markup that a
 * person has selected merely because time has passed.
 */
export const ago = (time: string): Html => html`<time datetime="${time}" title="${time}"></time>`;

/** Renders the time that has passed since then, such as "23 seconds". */
export const lasting = (time: string): Html => html`<time class="for" datetime="${time}" title="${time}"></time>`;

/**
 * Renders a message. Each command that it quotes is marked up so that one click selects the command, and each time is
 * shown in the reader's own zone.
 */
export function withCommands(text = ''): Content {
  const withTimes = (words: string): Content =>
    words
      .split(/(\d{4}-\d\d-\d\dT[\d:.]+Z)/)
      .map((part, index) =>
        index % 2 === 1 ? html`<time class="at" datetime="${part}" title="${part}"></time>` : part,
      );
  return text
    .split(/"((?:spirula|kubectl|ceph) [^"]+)"/)
    .map((part, index) => (index % 2 === 1 ? html`<code>${part}</code>` : withTimes(part)));
}

/** Returns the address of this page with one parameter changed, at the section `anchor`. */
function addressWith(query: URLSearchParams, name: string, value: number, anchor: string): string {
  return `?${String(new URLSearchParams({ ...Object.fromEntries(query), [name]: String(value) }))}#${anchor}`;
}

/** Returns the items on the page that the parameter `name` asks for, and the links to the other pages. */
export function pageAmong<T>(
  items: T[],
  size: number,
  query: URLSearchParams,
  name: string,
  anchor: string,
): [T[], Content] {
  const last = Math.max(1, Math.ceil(items.length / size));
  const page = Math.min(last, Math.max(1, Math.floor(Number(query.get(name))) || 1));
  const link = (to: number, words: string): Content =>
    to >= 1 && to <= last && html`<a id="${name}-${words}" href="${addressWith(query, name, to, anchor)}">${words}</a>`;
  const links =
    last > 1 &&
    html`<p class="pages">
      ${link(page - 1, 'Previous')} <span>Page ${page} of ${last}</span> ${link(page + 1, 'Next')}
    </p>`;
  return [items.slice((page - 1) * size, page * size), links];
}
