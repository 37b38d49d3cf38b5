// The cells by class.
import { Component, html, percent, settings } from "../lib/ui.js";
import { cellName, cellsById, currentCells, numberOf } from "./current.js";
import { OverPicture, pictureStyle, ringsOf } from "./drawing.js";
import { LABELS } from "./labels.js";
import { opinionOf } from "./opinion.js";
import { Chooser } from "./progress.js";
import { bringIntoView, choose, modifiers, relabelSelected, select } from "./selection.js";
import { anyFailed, fetchSheet, loadFailedAgain, sheetAddress } from "./sheets.js";
import { notShown, unwatch, watch } from "./shown.js";
import { isOpen, open, state, takesImages, update } from "./store.js";

const ALL_AT_ONCE = 400; // up to this many cells, no picture waits until it nears the screen
const UNSURE = 0.75;
const SUSPICIOUS = 0.1; // a chance of being a blast
const CELL_DRAG = "application/x-cells";

/** Among mature cells, a chance of being a blast comes before mere doubt. */
const doubt = (cell) => 1 - cell.confidence + (!LABELS[cell.label].blast && cell.blast_odds >= SUSPICIOUS ? 1 + cell.blast_odds : 0);

/** Possible blasts first, then the classes from most to least alarming; in each, the most doubtful first. */
export function grouped(cells) {
  const groups = new Map([
    ["possible", { title: "Possible blasts", note: "each needs your decision" }],
    ["suggested", { title: "Found only by the second opinion", note: "not counted unless you label them" }],
    ...settings.labels.map(({ code, text, blast }) => [code, { title: text, label: code, kind: blast && "blasts" }]),
    ["uncounted", { title: "Not counted", note: "neighbours of an exported cell, and cells cut by the edge" }],
  ].map(([key, group]) => [key, { key, ...group, cells: [] }]));
  const likeness = new Map(state.alike?.ids.map((id, index) => [id, 1e6 - index]));
  const ranked = cells.map((cell) => [likeness.get(cell.id) ?? doubt(cell), cell]).sort(([a], [b]) => b - a);
  for (const [, cell] of ranked) {
    const own = cell.counted || cell.selected || LABELS[cell.label].blast ? cell.label : "uncounted";
    groups.get(cell.possible_blast ? "possible" : cell.suggested ? "suggested" : own).cells.push(cell);
  }
  return [...groups.values()].filter((group) => group.cells.length);
}

export const unshown = () => grouped(notShown()).flatMap((group) => group.cells);

export function reveal(cell, { select = true, block = "center" } = {}) {
  update({ tab: "cells", dialog: null });
  if (select) choose(cell.id, { block });
  else bringIntoView(cell.id, { block });
}

/** Makes an element a place to drop cells, to give them a label. */
export function dropTarget(label) {
  const over = (event) => {
    if (!event.dataTransfer.types.includes(CELL_DRAG)) return;
    event.preventDefault();
    event.currentTarget.classList.toggle("target", event.type === "dragover");
    // A cell that is let go where it was has not been relabelled.
    if (event.type === "drop" && currentCells().some((cell) => state.selected.has(cell.id) && (cell.label !== label || cell.possible_blast))) relabelSelected(label);
  };
  return label && isOpen() ? { onDragOver: over, onDragLeave: over, onDrop: over } : {};
}

/** What else the machine thought of, on a cell that it is unsure of and no person has labelled. */
function nextBest(cell) {
  if (cell.labelled_by) return null;
  if (!LABELS[cell.label].blast && cell.blast_odds >= SUSPICIOUS) return `Blast ${percent(cell.blast_odds)}`;
  const [code, chance] = cell.guesses.find(([code]) => code !== cell.label) ?? [];
  return (cell.confidence < UNSURE || cell.label === "unclassified") && chance >= SUSPICIOUS && `${LABELS[code].short} ${percent(chance)}`;
}

class Tile extends Component {
  shouldComponentUpdate(next) {
    for (const name in next) if (next[name] !== this.props[name]) return true;
    return false;
  }
  componentDidMount() {
    watch(this.base);
  }
  componentWillUnmount() {
    unwatch(this.base);
  }
  render({ cell, number, selected, stop, rings, draggable }) {
    const guess = nextBest(cell);
    const marks = cell.marks.map((mark) => (mark === "printed" ? "On the report" : settings.marks[mark]));
    const notes = [...marks, cell.added && "Added", cell.labelled_by && `✎ ${cell.labelled_by}`, !cell.counted && cell.selected && "selected", !cell.counted && "not counted", guess && `${guess}?`].filter(Boolean);
    const dispute = cell.disputed && `≠ ${opinionOf(cell)}`;
    return html`<div class="tile picture" role="option" data-id=${cell.id} aria-selected=${selected} tabindex=${stop ? 0 : -1} draggable=${draggable}
        aria-label=${[`${number} ${cellName(cell)}`, dispute, ...notes].filter(Boolean).join(", ")} style=${pictureStyle(cell.tile)}>
      ${rings && html`<${OverPicture} cell=${cell} rings=${rings} />`}
      <span class="cell-number">${number}</span>
      ${(dispute || notes.length > 0) && html`<span class="marks">${dispute && html`<span class="dispute">${dispute}</span>`}${notes.map((note) => html`<span>${note}</span>`)}</span>`}
    </div>`;
  }
}

const onTile = (react) => (event) => {
  const id = Number(event.target.closest?.(".tile")?.dataset.id);
  if (id) react(id, event);
};
let clicked; // the first click of two can scroll another cell under the second

const TILE_EVENTS = {
  onClick: onTile((id, event) => {
    if (event.detail > 1 && cellsById().has(clicked)) return showInField(clicked);
    clicked = id;
    if (state.selected.size === 1 && state.selected.has(id) && !state.field) select([]);
    else choose(id, modifiers(event));
  }),
  onFocusIn: onTile((id) => id === state.cursor || update({ cursor: id })),
  onDragStart: onTile((id, event) => {
    event.dataTransfer.setData(CELL_DRAG, "");
    if (!state.selected.has(id)) update({ selected: new Set([id]), cursor: id, alike: null });
  }),
};

export function showInField(id) {
  update({ field: cellsById().get(id).image });
  choose(id);
}

export function Group({ group, heading }) {
  const { cells, title } = group;
  const stop = cells.some((cell) => cell.id === state.cursor) ? state.cursor : cells[0]?.id; // one Tab stop a class
  const draggable = isOpen();
  if (state.cells.length <= ALL_AT_ONCE) for (const cell of cells) fetchSheet(cell.tile);
  return html`<section class="group ${group.kind || group.key}" aria-label=${title} ...${dropTarget(group.label)}>
    ${heading ?? html`<div class="group-head">
      <h2>${title} <span class="count">${cells.length}</span></h2>
      ${group.note && html`<span class="muted small">${group.note}</span>`}
      ${isOpen() && html`<button class="quiet" onClick=${() => select(cells.map((cell) => cell.id))}>Select all</button>`}
    </div>`}
    ${cells.length > 0 && html`<div class="tiles" role="listbox" aria-multiselectable="true" aria-label="Cells: ${title}" ...${TILE_EVENTS}>
      ${cells.map((cell) => preact.h(Tile, {
        key: cell.id, cell, draggable, number: numberOf(cell), sheet: sheetAddress(cell.tile),
        selected: state.selected.has(cell.id), stop: cell.id === stop, rings: state.outlines && ringsOf(cell),
      }))}
    </div>`}
  </section>`;
}

export function Gallery({ cells }) {
  if (!cells.length) {
    const waiting = state.smear.status === "analysing";
    return html`<div class="card empty stack">
      <h2>${waiting ? "Looking for cells" : state.images.length ? "No white cells were found" : "This smear has no images"}</h2>
      ${waiting && html`<p>They appear here as the analysis goes.</p>`}
      ${!waiting && html`<div class="row">
        ${state.images.length > 0 && html`<button class="primary" onClick=${() => update({ tab: "images" })}>See why</button>`}
        ${takesImages() && html`<${Chooser}>Add better fields<//>`}
        ${isOpen() && html`<button onClick=${() => open({ kind: "tally" })}>Count by hand…</button>`}
      </div>`}
    </div>`;
  }
  const listed = state.disputedOnly && cells.some((cell) => cell.disputed) ? cells.filter((cell) => cell.disputed) : cells;
  return html`${anyFailed() && html`<div class="notice caution row" role="alert">
      <b class="grow">Some cells' pictures could not be loaded, so this smear cannot be signed here.</b>
      <button onClick=${loadFailedAgain}>Load them again</button>
    </div>`}
    ${state.smear.differential.manual && html`<p class="notice">The differential is a manual count. These cells are not in it, but they still raise flags.</p>`}
    <div class="groups">${grouped(listed).map((group) => html`<${Group} key=${group.key} group=${group} />`)}</div>`;
}
