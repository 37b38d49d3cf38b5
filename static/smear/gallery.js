// The cells by class, and the palette that relabels them.
import { cellName, Picture } from "./drawing.js";
import { currentCells, relabel, undo } from "./edits.js";
import { opinionOf } from "./opinion.js";
import { anyFailed, isLoaded, loadFailedAgain, sheetAddress } from "./sheets.js";
import { isOpen, open, state, update } from "./store.js";
import { Component, html, LABELS, settings, some } from "./ui.js";

const KEYS = {
  blast: "b", unclassified: "u", promyelocyte: "p", myelocyte: "y", metamyelocyte: "t", band_neutrophil: "d",
  segmented_neutrophil: "n", lymphocyte: "l", reactive_lymphocyte: "v", monocyte: "m", eosinophil: "e",
  basophil: "o", nrbc: "r", smudge: "s", artefact: "x",
};
let anchor; // where a shift-click's range starts

const watcher = new IntersectionObserver(
  (entries) => {
    for (const { target, intersectionRatio } of entries) if (intersectionRatio >= 0.5) state.shown.add(Number(target.dataset.id));
  },
  { threshold: 0.5 },
);

/** Possible blasts first, then the classes from most to least alarming; in each, the least certain first. */
function grouped(cells) {
  const groups = new Map([
    ["possible", { title: "Possible blasts", note: "each needs your decision", cells: [] }],
    ["suggested", { title: "Found only by the second opinion", note: "not counted unless you label them", cells: [] }],
    ...settings.labels.map(({ code, text, blast }) => [code, { title: text, kind: blast && "blasts", cells: [] }]),
    ["uncounted", { title: "Not counted", note: "neighbours of an exported cell, and cells cut by the edge", cells: [] }],
  ]);
  for (const cell of cells.toSorted((a, b) => a.confidence - b.confidence)) {
    const own = cell.counted || LABELS[cell.label].blast ? cell.label : "uncounted";
    groups.get(cell.possible_blast ? "possible" : cell.suggested ? "suggested" : own).cells.push(cell);
  }
  return [...groups].filter(([, group]) => group.cells.length).map(([key, group]) => ({ key, ...group }));
}

const filtered = (cells) => (state.disputedOnly && cells.some((cell) => cell.disputed) ? cells.filter((cell) => cell.disputed) : cells);
const inOrder = (cells = filtered(currentCells())) => grouped(cells).flatMap((group) => group.cells);
const selectedCells = () => currentCells().filter((cell) => state.selected.has(cell.id));
export const unshown = () => inOrder(currentCells()).filter((cell) => (cell.counted || cell.possible_blast) && !(state.shown.has(cell.id) && isLoaded(cell.tile.sheet)));

export function reveal(cell, { select = true, block = "center" } = {}) {
  update({ tab: "cells", dialog: null, disputedOnly: state.disputedOnly && cell.disputed, ...(select && { selected: new Set([cell.id]) }) });
  anchor = cell.id;
  requestAnimationFrame(() => {
    const tile = document.querySelector(`.tile[data-id="${cell.id}"]`);
    tile.scrollIntoView({ block });
    tile.focus({ preventScroll: true });
  });
}

function choose(event, id) {
  const ids = inOrder().map((cell) => cell.id);
  let selected = new Set(state.selected);
  if (event.shiftKey && ids.includes(anchor)) {
    const [from, to] = [ids.indexOf(anchor), ids.indexOf(id)].sort((a, b) => a - b);
    selected = new Set([...selected, ...ids.slice(from, to + 1)]);
  } else if (event.ctrlKey || event.metaKey) {
    selected.delete(id) || selected.add(id);
  } else {
    selected = new Set(selected.size === 1 && selected.has(id) ? [] : [id]);
  }
  anchor = id;
  update({ selected });
}

export function onKey(event) {
  if (!state.smear || state.dialog || state.tab !== "cells" || event.altKey || event.target.matches("select, textarea, input:not([type=checkbox])")) return;
  const key = event.key.toLowerCase();
  const step = { arrowright: 1, arrowleft: -1 }[key];
  const label = Object.keys(KEYS).find((code) => KEYS[code] === key);
  if (event.ctrlKey || event.metaKey) {
    if (key === "z" && !event.shiftKey && isOpen()) undo();
  } else if (step) {
    const cells = inOrder();
    const next = cells[cells.findIndex((cell) => cell.id === anchor) + step];
    if (next) reveal(next, { block: "nearest" });
  } else if (key === "escape") {
    update({ selected: new Set() });
  } else if (label && isOpen()) {
    relabel(selectedCells(), label);
  }
}

class Tile extends Component {
  shouldComponentUpdate(next) {
    return Object.keys(next).some((name) => next[name] !== this.props[name]);
  }
  componentDidMount() {
    watcher.observe(this.base);
  }
  componentWillUnmount() {
    watcher.unobserve(this.base);
  }
  render({ cell, selected, outlines }) {
    const marks = [cell.labelled_by && `✎ ${cell.labelled_by}`, !cell.counted && "not counted"].filter(Boolean).join(" · ");
    return html`<button class="tile" data-id=${cell.id} aria-pressed=${selected} aria-label=${`${cellName(cell)} ${marks}${cell.disputed ? `; second opinion: ${opinionOf(cell)}` : ""}`}
        onClick=${(event) => choose(event, cell.id)} onDblClick=${() => showInImage(cell)}>
      <${Picture} cell=${cell} outlines=${outlines} />
      ${cell.disputed && html`<span class="mark dispute">≠ ${opinionOf(cell)}</span>`}
      ${marks && html`<span class="mark">${marks}</span>`}
    </button>`;
  }
}

const showInImage = (cell) => open({ kind: "viewer", image: cell.image, cell: cell.id });

export function Gallery({ cells }) {
  if (!cells.length) {
    const waiting = state.smear.status === "analysing";
    return html`<div class="card empty">
      <h2>${waiting ? "Looking for cells" : "No white cells were found"}</h2>
      <p>${waiting ? "They appear here as the analysis goes." : "Look under Images for the reason, then add better fields."}</p>
    </div>`;
  }
  const groups = grouped(filtered(cells)).map(
    (group) => html`<section key=${group.key} class="group ${group.kind || group.key}" aria-label=${group.title}>
      <h2>${group.title} <span class="count">${group.cells.length}</span> ${group.note && html`<span class="muted">${group.note}</span>`}
        ${isOpen() && html`<button class="quiet" onClick=${() => update({ selected: new Set(group.cells.map((cell) => cell.id)) })}>Select all</button>`}
      </h2>
      <div class="tiles" style=${{ "--tile": `${state.tile}px` }}>
        ${group.cells.map((cell) => html`<${Tile} key=${cell.id} cell=${cell} sheet=${sheetAddress(cell.tile.sheet)} selected=${state.selected.has(cell.id)} outlines=${state.outlines} />`)}
      </div>
    </section>`,
  );
  return html`${anyFailed() && html`<div class="notice caution row" role="alert">
      <b class="grow">Some cells' pictures could not be loaded, so this smear cannot be signed here.</b>
      <button onClick=${loadFailedAgain}>Load them again</button>
    </div>`}
    ${groups}
    <p class="muted small">Each picture is ${settings.tileMicrons} µm wide.${isOpen() && " Click a cell to relabel it; Shift or Ctrl selects more."}</p>
    <${Palette} cells=${cells.filter((cell) => state.selected.has(cell.id))} />`;
}

function Palette({ cells }) {
  if (!cells.length) return null;
  const [only] = cells.length === 1 ? cells : [];
  const guesses = only?.guesses.filter(([, chance], rank) => !rank || chance >= 0.02).map(([code, chance]) => `${LABELS[code].text} ${Math.round(100 * chance)}%`);
  return html`<section class="card stack palette" aria-label="Relabel">
    <div class="row">
      <b>${only ? cellName(only) : some(cells.length, "cell")}</b>
      <span class="muted grow">${only && `${only.measurements ? `${only.measurements.diameter_um.toFixed(1)} µm. ` : ""}Machine: ${guesses.join(", ")}.`}${(only?.opinion || only?.disputed) && ` Second opinion: ${opinionOf(only)}.`}</span>
      ${only && html`<button class="quiet" onClick=${() => open({ kind: "explanation", cell: only })}>How this was measured</button>`}
      ${only && html`<button class="quiet" onClick=${() => showInImage(only)}>Show in its image</button>`}
      <button class="quiet" onClick=${() => update({ selected: new Set() })}>Clear <kbd>Esc</kbd></button>
    </div>
    ${isOpen() && html`<div class="row labels">
      ${settings.labels.map(({ code, text }) => html`<button aria-label=${text} aria-keyshortcuts=${KEYS[code]} onClick=${() => relabel(cells, code)}>
        ${text}${KEYS[code] && html`<kbd>${KEYS[code]}</kbd>`}
      </button>`)}
    </div>`}
  </section>`;
}
