// What can be done with the selected cells.
import { html, percent, settings, some } from "../lib/ui.js";
import { pinned, setPinned } from "./compare.js";
import { cellName, numberOf } from "./current.js";
import { toggleMark } from "./edits.js";
import { dropTarget, showInField } from "./gallery.js";
import { LABELS } from "./labels.js";
import { opinionOf } from "./opinion.js";
import { relabelSelected, select, selectAlike, selectedCells, takeAlike } from "./selection.js";
import { isOpen, open, state, update } from "./store.js";

function describe(cell) {
  const scale = settings.tileMicrons / cell.tile.side;
  const size = [cell.box[2] - cell.box[0], cell.box[3] - cell.box[1]].map((pixels) => Math.round(pixels * scale)).join(" × ");
  const guesses = cell.guesses.filter(([, chance], rank) => !rank || chance >= 0.02).map(([code, chance]) => `${LABELS[code].text} ${percent(chance)}`);
  return `${size} µm. Machine: ${guesses.join(", ")}.${cell.opinion || cell.disputed ? ` Second opinion: ${opinionOf(cell)}.` : ""}`;
}

function Alike({ alike: { ids, count } }) {
  return html`<label class="row grow">The most alike, of ${ids.length}
    <input type="range" min="1" max=${ids.length} value=${count} onInput=${(event) => takeAlike(ids, Number(event.target.value))} />
    <span class="muted">fewer <kbd>[</kbd> more <kbd>]</kbd></span>
  </label>`;
}

function Pin({ cells }) {
  const on = cells.every((cell) => pinned().some(({ id }) => id === cell.id));
  return html`<button aria-pressed=${on} onClick=${() => setPinned(cells, !on)}>${on ? "Pinned" : "Pin"} as a reference</button>`;
}

/** The palette can appear under a double click on a cell, whose second click must not label it. */
const firstClicksOnly = (event) => event.detail > 1 && event.stopPropagation();

export function Palette() {
  const cells = selectedCells();
  if (!cells.length) return null;
  const [only] = cells.length === 1 ? cells : [];
  return html`<section class="card stack palette" aria-label="Relabel" onClickCapture=${firstClicksOnly}>
    <div class="row choices-row head">
      <b>${only ? `${numberOf(only)} ${cellName(only)}` : some(cells.length, "cell")}</b>
      ${state.alike ? html`<${Alike} alike=${state.alike} />` : html`<span class="muted grow described">${only && describe(only)}</span>`}
      ${only && html`<button class="quiet" onClick=${() => open({ kind: "explanation", cell: only })}>How this was measured</button>`}
      <button class="quiet" onClick=${() => select([])}>Clear <kbd>Esc</kbd></button>
    </div>
    ${isOpen() && html`<div class="row choices-row">
      ${settings.labels.map(({ code, text }) => html`<button aria-label=${text} title=${text} aria-keyshortcuts=${LABELS[code].key} onClick=${() => relabelSelected(code)} ...${dropTarget(code)}>
        ${LABELS[code].short}${LABELS[code].key && html`<kbd>${LABELS[code].key}</kbd>`}
      </button>`)}
    </div>`}
    <div class="row choices-row marking">
      ${isOpen() && cells.every((cell) => !cell.suggested) && Object.entries(settings.marks).map(([mark, text]) => html`
        <button class="toggle" aria-pressed=${cells.every((cell) => cell.marks.includes(mark))} onClick=${() => toggleMark(cells, mark)}>${text}</button>`)}
      ${state.smear.status === "signed" && settings.user.pins && html`<${Pin} cells=${cells} />`}
      <button class="quiet touch-only" aria-pressed=${Boolean(state.picking)} onClick=${() => update({ picking: !state.picking })}>Select several</button>
      ${only && !state.alike && html`<button class="quiet" onClick=${selectAlike}>Select cells like this one</button>`}
      ${only && !state.field && html`<button class="quiet" onClick=${() => showInField(only.id)}>Show in its image</button>`}
    </div>
  </section>`;
}
