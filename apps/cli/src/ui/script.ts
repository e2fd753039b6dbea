/**
 * The script that runs in the browser. It fetches the pieces of the page that have changed, and alters only the nodes
 * that differ, so that the focus, the selection, the open <details> and the row that is being read stay as they are.
 */
export const script = `
const relative = new Intl.RelativeTimeFormat('en');
const clock = new Intl.DateTimeFormat('en-GB', { dateStyle: 'medium', timeStyle: 'short' });
function wordsFor(time) {
  const seconds = (Date.parse(time.dateTime) - Date.now()) / 1000;
  if (Number.isNaN(seconds)) return '';
  if (time.className === 'at') return clock.format(Date.parse(time.dateTime));
  const [size, unit] = [[86400, 'day'], [3600, 'hour'], [60, 'minute']].find(([one]) => Math.abs(seconds) >= 2 * one) ?? [1, 'second'];
  const count = Math.round(seconds / size);
  if (time.className !== 'for') return relative.format(count, unit);
  return Math.max(0, -count).toLocaleString('en', { style: 'unit', unit, unitDisplay: 'long' });
}
function tick() {
  for (const time of document.querySelectorAll('time')) {
    const text = wordsFor(time);
    if (time.textContent !== text) time.textContent = text;
  }
}
tick();
setInterval(tick, 1000);

function morph(old, wanted) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== wanted.data) old.data = wanted.data;
    return;
  }
  for (const { name } of [...old.attributes]) if (name !== 'open' && !wanted.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of wanted.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  // The text of a time is the script's own, and a rack comes as a piece of its own.
  if (old.localName !== 'time' && !old.id.startsWith('rack-')) morphChildren(old, wanted);
}
function morphChildren(parent, wanted) {
  // A text belongs to the element after it, so that no element has to move, and lose the focus, for a text's sake.
  const keyOf = (node) => (node.nodeType === Node.TEXT_NODE ? 'before ' + (node.nextElementSibling ? keyOf(node.nextElementSibling) : '') : node.nodeName + '#' + node.id);
  const spare = Map.groupBy(parent.childNodes, keyOf);
  const children = [...wanted.childNodes].map((child) => {
    const old = spare.get(keyOf(child))?.shift();
    if (old) morph(old, child);
    return old ?? child;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  let at = parent.firstChild;
  for (const child of children) {
    if (at === child) at = at.nextSibling;
    else parent.insertBefore(child, at);
  }
}

const link = document.getElementById('link');
function say(text, lost) {
  if (link.textContent !== text) link.textContent = text;
  document.body.classList.toggle('lost', lost);
}
let known = { version: '', digests: document.body.dataset.digests };
let liveAt = new Date();
for (;;) {
  try {
    const headers = { 'Spirula-Version': known.version, 'Spirula-Digests': known.digests };
    const response = await fetch('live' + location.search, { headers, signal: AbortSignal.timeout(5000) });
    const { pieces, ...now } = await response.json();
    for (const [id, markup] of pieces) {
      const template = Object.assign(document.createElement('template'), { innerHTML: markup });
      morphChildren(document.getElementById(id), template.content);
    }
    known = { ...known, ...now };
    liveAt = new Date();
    tick();
    say('Live', false);
  } catch {
    say('Not live: "spirula ui" does not answer. This is how it was at ' + liveAt.toLocaleTimeString('en-GB') + '.', true);
  }
  await new Promise((resolve) => setTimeout(resolve, 1000));
}
`;
