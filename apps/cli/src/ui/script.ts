/**
 * The script that runs in the browser. The script inserts the pieces of the page that the server sends, and preserves
 * the focus and the open <details> elements.
 */
export const script = `
const relative = new Intl.RelativeTimeFormat('en');
function tick() {
  for (const time of document.querySelectorAll('time')) {
    const seconds = (Date.parse(time.dateTime) - Date.now()) / 1000;
    const [size, unit] = [[86400, 'day'], [3600, 'hour'], [60, 'minute']].find(([one]) => Math.abs(seconds) >= 2 * one) ?? [1, 'second'];
    const text = Number.isNaN(seconds) ? '' : relative.format(Math.round(seconds / size), unit);
    if (time.textContent !== text) time.textContent = text;
  }
}
tick();
setInterval(tick, 1000);

const link = document.getElementById('link');
const source = new EventSource('live' + location.search);
function say(text, lost) {
  if (link.textContent !== text) link.textContent = text;
  document.body.classList.toggle('lost', lost);
}
source.onerror = () => say('Not live: "spirula ui" has stopped, and this is how it was', true);
source.onmessage = ({ data }) => {
  const focused = document.activeElement?.id;
  const unfolded = [...document.querySelectorAll('details[open]')].map(({ id }) => id);
  for (const [id, markup] of JSON.parse(data)) document.getElementById(id).innerHTML = markup;
  for (const id of unfolded) document.getElementById(id)?.setAttribute('open', '');
  if (focused && document.activeElement.id !== focused) document.getElementById(focused)?.focus({ preventScroll: true });
  tick();
  say('Live', false);
};
`;
