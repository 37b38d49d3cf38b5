// The tabs, how the pictures are shown, and whether everything is saved and seen.
import { html, settings } from "../lib/ui.js";
import { redo, undo } from "./edits.js";
import { imagesInOrder } from "./images.js";
import { showMore } from "./keys.js";
import { unsaved } from "./outbox.js";
import { notShown } from "./shown.js";
import { isOpen, open, prefer, state, TILE, update } from "./store.js";
import { toggleViewer } from "./viewer.js";

function saving() {
  if (unsaved().length) return state.failure ? `${unsaved().length} not saved yet` : "Saving…";
  return state.refused.length ? "Not all saved" : state.everSaved ? "Saved" : "";
}

function View() {
  const slider = (label, attributes, change) => html`<label class="check">${label}<input type="range" ...${attributes} onInput=${(event) => change(Number(event.target.value))} /></label>`;
  return html`${slider("Size", { ...TILE, value: state.tile }, (tile) => prefer({ tile }))}
    ${slider("Brightness", { min: 0.6, max: 1.6, step: 0.1, value: state.brightness }, (brightness) => update({ brightness }))}
    <label class="check"><input type="checkbox" checked=${state.outlines} onChange=${() => prefer({ outlines: !state.outlines })} />Outlines</label>
    <span class="scale-bar" style=${{ width: `${(10 * state.tile) / settings.tileMicrons}px` }}>10 µm</span>`;
}

export function Toolbar({ cells }) {
  const trouble = ["failed", "unusable"].map((status) => [state.images.filter((image) => image.status === status).length, status]).filter(([count]) => count);
  const tab = (name, text) => html`<button aria-current=${state.tab === name ? "page" : null} onClick=${() => update({ tab: name, selected: new Set(), alike: null })}>${text}</button>`;
  const left = isOpen() ? notShown().length : 0;
  const pictures = cells.length > 0 && ["cells", "compare"].includes(state.tab);
  return html`<div class="toolbar">
      <nav class="tabs" aria-label="Views">
        ${tab("cells", html`Cells <span class="count">${cells.length}</span>`)}
        ${cells.length > 0 && tab("compare", "Compare")}
        ${tab("images", html`Images <span class="count">${imagesInOrder().length}</span>${trouble.map(([count, status]) => html`<span class="chip caution">${count} ${status}</span>`)}`)}
        ${tab("trend", html`Earlier <span class="count">${state.earlier.length}</span>`)}
        ${tab("history", "History")}
      </nav>
      ${state.typed && html`<kbd>${state.typed}…</kbd>`}
      <span class="muted small nowrap" id="saved" role="status">${saving()}</span>
      ${isOpen() && state.undo.length + state.redo.length > 0 && html`
        <button class="quiet" disabled=${!state.undo.length} onClick=${undo}>Undo</button><button class="quiet" disabled=${!state.redo.length} onClick=${redo}>Redo</button>`}
      ${isOpen() && cells.length > 0 && (left ? html`<button class="quiet" id="unseen" onClick=${showMore}>${left} not seen <kbd>Space</kbd></button>` : html`<span class="muted small nowrap">All seen</span>`)}
      <button class="quiet keyboard-only" aria-keyshortcuts="?" onClick=${() => open({ kind: "keys" })}>Keys <kbd>?</kbd></button>
    </div>
    ${pictures && html`<div class="row view-controls"><${View} />
      <button class="toggle" aria-pressed=${Boolean(state.field)} onClick=${toggleViewer}>Field viewer</button>
    </div>`}`;
}
