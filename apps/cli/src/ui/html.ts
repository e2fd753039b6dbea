/** Markup, as opposed to text. Only `html` makes it, so whatever comes from the cluster is escaped. */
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

export function tableOf(caption: string, header: string[], rows: Content[][]): Html {
  const body = rows.map(
    (row) =>
      html`<tr>
        ${row.map((cell) => html`<td>${cell}</td>`)}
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

/** The page's script keeps it current, so that time passing replaces nothing that a person has selected. */
export const ago = (time: string): Html => html`<time datetime="${time}" title="${time}"></time>`;

/** A message, with the commands that it quotes set so that one click selects each. */
export function withCommands(text = ''): Content {
  return text
    .split(/"((?:spirula|kubectl|ceph) [^"]+)"/)
    .map((part, index) => (index % 2 === 1 ? html`<code>${part}</code>` : part));
}
