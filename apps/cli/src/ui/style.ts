const fills = Array.from({ length: 11 }, (_, tenths) => `.f${tenths} { --fill: ${tenths * 10}% }`).join('\n');

export const style = `
:root {
  color-scheme: light dark;
  --page: light-dark(#f5f6f8, #14171c); --card: light-dark(#fff, #1d2129); --line: light-dark(#d0d5dd, #3a414e);
  --text: light-dark(#1a1f29, #e7eaf0); --soft: light-dark(#525b6b, #a6aebd); --link: light-dark(#0b57c2, #8cbcff);
  --good: light-dark(#136c3f, #62d294); --bad: light-dark(#b3261e, #ff938a); --warn: light-dark(#835400, #f2c14e);
  --pull: light-dark(#7128b8, #d3a8ff);
}
* { box-sizing: border-box }
body { margin: 0 auto; padding: 0 1.25rem 2rem; max-width: 92rem; background: var(--page); color: var(--text); font: 15px/1.45 system-ui, sans-serif; overflow-wrap: anywhere }
a { color: var(--link) }
:focus-visible { outline: 3px solid var(--link); outline-offset: 2px }
nav { display: flex; flex-wrap: wrap; gap: .25rem 1.25rem; padding: .75rem 0; border-bottom: 1px solid var(--line) }
#link { margin-left: auto; color: var(--soft) }
.lost #link { position: fixed; inset: 0 0 auto; z-index: 1; padding: .75rem; text-align: center; font-weight: 700; background: var(--bad); color: var(--page) }
h1 { font-size: 1.5rem; margin: 1rem 0 .25rem }
h2 { font-size: 1.1rem; margin: 1.25rem 0 .5rem }
h3 { font-size: 1rem; margin: .5rem 0 .25rem }
p { margin: .25rem 0 }
ul, ol { list-style: none; margin: 0; padding: 0 }
code { font: .9em ui-monospace, monospace; padding: .1em .35em; border: 1px solid var(--line); border-radius: 4px; color: var(--text); user-select: all }
main { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 34rem), 1fr)); column-gap: 1.5rem }
section { min-width: 0 }
.wide { grid-column: 1 / -1 }
.soft { color: var(--soft); font-weight: 400 }
.figures, .legend { display: flex; flex-wrap: wrap; gap: .25rem 1.5rem }
.legend { color: var(--soft); font-size: .9rem; column-gap: 1rem }
.Ready, .up { --own: var(--good) }
.Reconciling, .busy { --own: var(--link) }
.Stalled, .down { --own: var(--bad) }
.warning, i.up.f8 { --own: var(--warn) }
i.up.f9, i.up.f10 { --own: var(--bad) }
.pull { --own: var(--pull) }
.Unknown, .unknown, .out, .metadata, .unused { --own: var(--soft) }
.badge { display: inline-block; padding: 0 .6em; border: 1px solid; border-radius: 1em; font-size: .85rem; vertical-align: middle; color: var(--own); white-space: nowrap }
.card { margin-bottom: .6rem; padding: .4rem .9rem .6rem; background: var(--card); border: 1px solid var(--line); border-left: 5px solid var(--own, var(--line)); border-radius: 6px }
.steps li { position: relative; margin-left: .35rem; padding: 0 0 .4rem 1rem; border-left: 2px solid var(--line) }
.steps li::before { content: ''; position: absolute; left: -6px; top: .4rem; width: 10px; height: 10px; border-radius: 50%; background: var(--link) }
.now { padding-top: .25rem; border-top: 1px dashed var(--line) }
summary { cursor: pointer; color: var(--soft); padding: .15rem 0 }
progress { width: 12rem; max-width: 100%; accent-color: var(--link) }
input, button { font: inherit; padding: .2rem .6rem }
.scroll { overflow: auto; margin-top: .5rem }
.next { font-weight: 600 }
.pages { display: flex; gap: 1rem }
form { display: flex; flex-wrap: wrap; gap: .25rem 1rem; align-items: center }
figure { margin: .25rem 0 .5rem; max-width: 36rem }
svg { display: block; width: 100%; height: 3rem; border-bottom: 1px solid var(--soft) }
.curve polyline { fill: none; stroke: var(--link); stroke-width: 2; vector-effect: non-scaling-stroke }
.bins rect { fill: var(--own) }
.axis { display: flex; justify-content: space-between; margin: 0; font-size: .8rem }
.meter { margin-right: 1rem; white-space: nowrap }
#osds td:last-child { white-space: nowrap }
table { width: 100%; min-width: 44rem; border-collapse: collapse; background: var(--card); font-size: .92rem }
th, td { padding: .3rem .6rem; text-align: left; vertical-align: top; border-bottom: 1px solid var(--line) }
th, td:not(:last-child) { white-space: nowrap }
.nodes { display: grid; grid-template-columns: repeat(auto-fill, minmax(13.5rem, 1fr)); gap: .5rem }
.nodes li { content-visibility: auto; contain-intrinsic-size: auto 5rem }
.node { display: block; height: 100%; padding: .35rem .55rem .5rem; background: var(--card); color: inherit; text-decoration: none; border: 1px solid var(--line); border-radius: 6px; outline-offset: -3px }
.node:is(.pull, .down, .warning) { border: 2px solid var(--own) }
.disks { display: flex; flex-wrap: wrap; gap: 3px 5px; margin-top: .2rem }
.disks span { display: flex; flex-direction: column; align-items: center; min-width: 16px; font-size: 11px; line-height: 1.3; color: var(--soft) }
i { display: inline-block; width: 16px; height: 22px; border: 1.5px solid var(--own); border-radius: 3px; font: 700 12px/19px system-ui, sans-serif; text-align: center; vertical-align: middle; color: var(--own); forced-color-adjust: none }
i.up { background: linear-gradient(to top, var(--own) var(--fill), transparent var(--fill)) }
i:is(.pull, .down, .warning, .busy) { background: var(--own); color: var(--card) }
i.unused { border-style: dashed }
${fills}
@media (max-width: 40rem) {
  body { padding-inline: .75rem }
  table { min-width: 0 }
  thead { position: absolute; clip-path: inset(50%); width: 1px; overflow: hidden }
  table, tbody { display: block }
  tbody tr { display: flex; flex-wrap: wrap; gap: 0 .75rem; padding: .4rem .6rem; border-bottom: 1px solid var(--line) }
  td, td:not(:last-child), #osds td:last-child { padding: 0; border: 0; white-space: normal }
  td:empty { display: none }
  td::before { content: attr(data-title) ' '; color: var(--soft); font-size: .8rem }
}
`;
