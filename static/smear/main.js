// The smear's page.
import { html, render, useEffect } from "../lib/ui.js";
import { Compare } from "./compare.js";
import { currentCells } from "./current.js";
import { FORMS } from "./dialogs.js";
import { Explanation } from "./explanation.js";
import { Flags } from "./flags.js";
import { Gallery } from "./gallery.js";
import { Header } from "./header.js";
import { History } from "./history.js";
import { Images } from "./images.js";
import { anyUnstored } from "./kept.js";
import { KeyMap, onKey } from "./keys.js";
import { MoveImages } from "./misfiled.js";
import { Comment, Grading } from "./morphology.js";
import { Opinion } from "./opinion.js";
import { resume, unsaved } from "./outbox.js";
import { Palette } from "./palette.js";
import { Panel } from "./panel.js";
import { Pairing } from "./phone.js";
import { DropZone, Progress } from "./progress.js";
import { dropOvertaken, focusCursor } from "./selection.js";
import { look } from "./shown.js";
import { SIGNING_DIALOGS } from "./signing.js";
import { Slides } from "./slides.js";
import { isSending, start, state, takesImages, update } from "./store.js";
import { Tally } from "./tally.js";
import { Toolbar } from "./toolbar.js";
import { Trend } from "./trend.js";
import { Trouble } from "./trouble.js";
import { addDropped, addPasted } from "./uploads.js";
import { Viewer } from "./viewer.js";

const TABS = { cells: Gallery, compare: Compare, images: Images, trend: Trend, history: History };
const DIALOGS = { ...FORMS, ...SIGNING_DIALOGS, misfiled: MoveImages, pairing: Pairing, explanation: Explanation, grading: Grading, comment: Comment, tally: Tally, keys: KeyMap };

function Station() {
  useEffect(look);
  const cells = currentCells();
  const awaitsImages = takesImages() && !state.images.length && ["cells", "images"].includes(state.tab);
  const Tab = TABS[state.tab];
  const Dialog = DIALOGS[state.dialog?.kind];
  const view = { "--tile": `${state.tile}px`, "--light": state.brightness === 1 ? "none" : `brightness(${state.brightness})` };
  return html`<${Header} />
    <div class="station ${state.field ? "viewing" : ""}" style=${view}>
      <div class="stack">
        <${Flags} cells=${cells} /><${Opinion} cells=${cells} /><${Progress} /><${Slides} /><${Toolbar} cells=${cells} />
        <div class="bench">
          ${state.field && html`<${Viewer} cells=${cells} />`}
          <div class="stack">${awaitsImages ? !state.files.some(isSending) && html`<${DropZone} />` : html`<${Tab} cells=${cells} />`}</div>
        </div>
        <${Palette} />
      </div>
      <${Panel} />
    </div>
    <p class="said" aria-live="polite">${state.said && html`<span>${state.said}</span>`}</p>
    ${Dialog && html`<${Dialog} dialog=${state.dialog} cells=${cells} />`}`;
}

const Page = () => html`<${Trouble} />${state.smear ? html`<${Station} />` : html`<div class="card empty"><p>Loading the smear…</p></div>`}`;

function onDrag(event) {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault(); // or the browser would leave the page to show the file
  const accepts = Boolean(state.smear) && takesImages();
  document.body.classList.toggle("dragging", accepts && event.type === "dragover");
  if (event.type !== "drop") return;
  if (accepts) addDropped(event.dataTransfer);
  else update({ refusal: "This smear takes no more images." });
}

function onPaste(event) {
  if (!event.clipboardData.files.length || !state.smear || document.querySelector("dialog[open]") || event.target.matches?.("textarea, input:not([type=checkbox])")) return;
  if (takesImages()) addPasted(event.clipboardData);
  else update({ refusal: "This smear takes no more images." });
}

document.addEventListener("paste", onPaste);
for (const type of ["dragover", "dragleave", "drop"]) document.addEventListener(type, onDrag);
document.addEventListener("keydown", onKey);
addEventListener("beforeunload", (event) => {
  // Signing in again leads back here, where the edits are sent.
  if ((unsaved().length && state.failure?.status !== 401) || anyUnstored() || state.files.some(isSending)) event.preventDefault();
});
start(() => {
  const focused = document.activeElement;
  render(html`<${Page} />`, document.getElementById("smear"));
  if (!state.smear) return;
  dropOvertaken();
  if (focused !== document.body && (document.activeElement === document.body || document.activeElement.disabled)) focusCursor();
});
resume();
