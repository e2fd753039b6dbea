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

/**
 * Renders a relative time. The page's script keeps the text current, so that the server does not replace markup that a
 * person has selected merely because time has passed.
 */
export const ago = (time: string): Html => html`<time datetime="${time}" title="${time}"></time>`;

/** Renders a message, and marks up each command that the message quotes so that one click selects the command. */
export function withCommands(text = ''): Content {
  return text
    .split(/"((?:spirula|kubectl|ceph) [^"]+)"/)
    .map((part, index) => (index % 2 === 1 ? html`<code>${part}</code>` : part));
}
