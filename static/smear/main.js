// The smear's page.
import { FORMS } from "./dialogs.js";
import { currentCells, undo } from "./edits.js";
import { Explanation } from "./explanation.js";
import { Flags } from "./flags.js";
import { Gallery, onKey } from "./gallery.js";
import { History } from "./history.js";
import { Images, Viewer } from "./images.js";
import { Opinion } from "./opinion.js";
import { Panel } from "./panel.js";
import { Chooser, DropZone, Progress } from "./progress.js";
import { SIGNING_DIALOGS } from "./signing.js";
import { isOpen, isSending, start, state, update } from "./store.js";
import { day, Facts, html, minute, patientName, render, settings, some } from "./ui.js";
import { addDropped } from "./uploads.js";

const TABS = { cells: Gallery, images: Images, history: History };
const DIALOGS = { ...FORMS, ...SIGNING_DIALOGS, viewer: Viewer, explanation: Explanation };

function Identity() {
  const { patient, smear } = state;
  return html`<header class="identity">
    <h1>${patientName(patient)}</h1>
    <${Facts} rows=${[
      ["Record number", patient.mrn],
      ["Born", patient.birth_date ? `${day(patient.birth_date)} (${smear.age} y)` : "unknown"],
      ["Sex", patient.sex],
      ["Accession", smear.accession],
      ["Collected", minute(smear.collected_at)],
      smear.requester && ["Requester", smear.requester],
    ]} />
    <a class="to-panel" href="#panel">Differential and signing ↓</a>
    <span class="chips">
      ${smear.synthetic && html`<span class="chip caution" title="Drawn by the program">Synthetic</span>`}
      ${smear.priority === "stat" && html`<span class="chip strong">STAT</span>`}
      <span class="chip plain" id="status">${smear.status === "ready" && smear.referred ? "For a pathologist" : settings.statuses[smear.status]}</span>
    </span>
  </header>`;
}

function Trouble() {
  const { failure, refusal, edits } = state;
  if (failure) {
    return html`<p class="notice caution trouble" role="alert">
      <b>${failure.message}</b> This page may be out of date.${edits.length > 0 && ` Keep it open: ${some(edits.length, "edit")} will be sent again.`}
      ${failure.status === 401 && html` <a href="/sign-in/" target="_blank">Sign in again in a new tab</a>`}
    </p>`;
  }
  return refusal && html`<div class="notice caution trouble row" role="alert"><b class="grow">${refusal}</b><button onClick=${() => update({ refusal: null })}>Dismiss</button></div>`;
}

function Toolbar({ cells }) {
  const trouble = state.images.filter((image) => ["unusable", "failed"].includes(image.status)).length;
  const tab = (name, text) => html`<button aria-current=${state.tab === name ? "page" : null} onClick=${() => update({ tab: name })}>${text}</button>`;
  return html`<div class="toolbar">
    <nav class="tabs" aria-label="Views">
      ${tab("cells", html`Cells <span class="count">${cells.length}</span>`)}
      ${tab("images", html`Images <span class="count">${state.images.length}</span>${trouble > 0 && html`<span class="chip caution">${trouble} unusable</span>`}`)}
      ${tab("history", "History")}
    </nav>
    <span class="muted small" role="status">${state.edits.length ? "Saving…" : state.undo.length > 0 && "Saved"}</span>
    ${state.tab === "cells" && cells.length > 0 && html`
      ${isOpen() && state.undo.length > 0 && html`<button class="quiet" onClick=${undo}>Undo</button>`}
      <label class="check"><input type="checkbox" checked=${state.outlines} onChange=${() => update({ outlines: !state.outlines })} />Outlines</label>
      <input type="range" min="84" max="300" step="12" aria-label="Size of the pictures" value=${state.tile} onInput=${(event) => update({ tile: Number(event.target.value) })} />`}
    ${isOpen() && state.images.length > 0 && html`<${Chooser} class="quiet">Add images<//>`}
  </div>`;
}

function Page() {
  if (!state.smear) return html`<${Trouble} /><div class="card empty"><p>Loading the smear…</p></div>`;
  const cells = currentCells();
  const awaitsImages = isOpen() && !state.images.length && state.tab !== "history";
  const Tab = TABS[state.tab];
  const Dialog = DIALOGS[state.dialog?.kind];
  return html`<${Identity} /><${Trouble} />
    <div class="station">
      <div class="stack">
        <${Flags} cells=${cells} /><${Opinion} cells=${cells} /><${Progress} /><${Toolbar} cells=${cells} />
        ${awaitsImages ? !state.files.some(isSending) && html`<${DropZone} />` : html`<${Tab} cells=${cells} />`}
      </div>
      <${Panel} />
    </div>
    ${Dialog && html`<${Dialog} dialog=${state.dialog} cells=${cells} />`}`;
}

function onDrag(event) {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault(); // or the browser would leave the page to show the file
  const accepts = Boolean(state.smear) && isOpen();
  document.body.classList.toggle("dragging", accepts && event.type === "dragover");
  if (event.type !== "drop") return;
  if (accepts) addDropped(event.dataTransfer);
  else update({ refusal: "This smear takes no more images." });
}

for (const type of ["dragover", "dragleave", "drop"]) document.addEventListener(type, onDrag);
document.addEventListener("keydown", onKey);
addEventListener("beforeunload", (event) => {
  if (state.edits.length || state.files.some(isSending)) event.preventDefault();
});
start(() => render(html`<${Page} />`, document.getElementById("smear")));
