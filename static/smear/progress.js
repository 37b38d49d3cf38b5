// Adding images, and how far their upload and analysis have come.
import { html, sentence, settings, some, useRef } from "../lib/ui.js";
import { Check } from "./form.js";
import { UsePhone } from "./phone.js";
import { attempt, isOpen, isSending, open, state, update } from "./store.js";
import { addFiles, sendFailedAgain } from "./uploads.js";

const STATES = { waiting: "Waiting", sending: "Sending", stored: "Stored", duplicate: "Duplicate", refused: "Refused", partial: "Part stored", held: "Stopped", failed: "Not sent" };

export function Chooser({ folder, children, ...attributes }) {
  const input = useRef();
  const chosen = () => {
    addFiles([...input.current.files].map((file) => [file.webkitRelativePath || file.name, file]));
    input.current.value = "";
  };
  return html`<button type="button" ...${attributes} onClick=${() => input.current.click()}>${children}</button>
    <input ref=${input} type="file" hidden multiple webkitdirectory=${folder} onChange=${chosen} />`;
}

export const SelectedChoice = () =>
  html`<${Check} checked=${state.asSelected} onChange=${({ target }) => update({ asSelected: target.checked })}>The images I add are of selected cells<//>`;

export function DropZone() {
  return html`<section class="card drop">
    <h2>Drop this smear's folder of images here</h2>
    <p class="muted">Camera fields or an analyser's single-cell exports: JPEG, PNG, TIFF, BMP, WebP or HEIC, loose or in a ZIP. You can also paste one.<br />Or a whole slide: SVS, NDPI or pyramidal TIFF, up to 10 GB.</p>
    <div class="row"><${Chooser} folder class="primary">Choose a folder<//><${Chooser}>Choose files<//><${UsePhone} /></div>
    <${SelectedChoice} />
    ${!state.smear.differential.manual && html`<button class="quiet" onClick=${() => open({ kind: "tally" })}>No images? Count by hand…</button>`}
    ${settings.drawnSmear && html`<p class="notice">To try the demo, <a href=${settings.drawnSmear} download>download a drawn smear</a> and drop that ZIP here.</p>`}
  </section>`;
}

export function Progress() {
  const sending = state.files.some(isSending);
  return html`${isOpen() && html`<${Files} sending=${sending} /><${Analysis} sending=${sending} /><${Short} />`}<${Unsettled} sending=${sending} />`;
}

/** Said as soon as the images so far are counted, while the slide is still on the stage. */
function Short() {
  const { leukocytes, target, manual } = state.smear.differential;
  const counted = state.images.length > 0 && !state.uploads.length && state.smear.status === "ready";
  return counted && !manual && state.cells.length > 0 && leukocytes < target && html`<div class="notice row short">
    <p class="grow" role="status"><b>${leukocytes ? `Only ${some(leukocytes, "cell")}` : "No cell is counted"}: add fields.</b> A full count is ${target} leukocytes; a shorter one is signed with a reason.</p>
    <${Chooser} class="quiet">Add fields<//>
  </div>`;
}

function Files({ sending }) {
  const { files } = state;
  if (!files.length) return null;
  const done = files.filter((entry) => !isSending(entry)).length;
  const [stored, partial] = ["stored", "partial"].map((kind) => files.filter((entry) => entry.state === kind).length);
  const first = Math.max(0, Math.min(done - 4, files.length - 8));
  const list = (sending ? files.slice(first, first + 8) : files).map(
    (entry) => html`<li key=${`${entry.upload} ${entry.position}`}>
      <span>${entry.file.name}</span><progress value=${entry.sent} aria-label=${entry.file.name} /><span class="muted">${STATES[entry.state]}</span>
    </li>`,
  );
  if (!sending) {
    return html`<details><summary class="muted">${stored} of ${some(files.length, "file")} stored${partial > 0 && `, and ${partial} in part`}</summary><ul class="files">${list}</ul></details>`;
  }
  return html`<section class="card stack" aria-label="Upload">
    <h2>Uploading: ${done} of ${some(files.length, "file")}</h2>
    <progress max=${files.length} value=${done} aria-label="Upload" />
    <ul class="files">${list}</ul>
  </section>`;
}

function Analysis({ sending }) {
  const { smear, stalled } = state;
  if (smear.status === "failed") {
    return html`<div class="notice caution row" role="alert">
      <span class="grow"><b>${sentence(smear.unfinished)}.</b> Try again. If an image keeps failing, open it under Images and exclude it.</span>
      <button onClick=${() => attempt("POST", "retry/")}>Retry</button>
      <button onClick=${() => open({ kind: "tally" })}>Count by hand…</button>
    </div>`;
  }
  const images = state.images.filter((image) => image.status !== "excluded");
  const surveyed = images.filter((image) => image.surveyed).length;
  const analysed = images.filter((image) => image.status !== "waiting").length;
  const waitingForFiles = analysed === images.length && state.uploads.length && !sending;
  if (smear.status !== "analysing" || waitingForFiles) return null;
  const again = analysed === images.length;
  return html`<section class="card stack" aria-label="Analysis" role="status">
    <h2>${again ? "Analysing" : `Analysing: ${surveyed} of ${some(images.length, "image")} measured, ${analysed} classified`}</h2>
    <progress max=${2 * images.length} value=${again ? images.length : surveyed + analysed} aria-label="Analysis" />
    ${stalled && html`<p class="notice caution">No worker is running. The images are safe and will be analysed once one is: tell whoever runs the portal. A manual count can be signed meanwhile.</p>`}
  </section>`;
}

/** Files that were refused, sent twice or never came. */
function Unsettled({ sending }) {
  const unsent = state.files.filter((entry) => entry.state === "failed");
  const missing = state.uploads.reduce((sum, upload) => sum + Math.max(upload.expected - upload.arrived, 0), 0);
  const blocking = isOpen() && state.uploads.length > 0 && !sending;
  const urgency = (notice) => (notice.filed_under ? 2 : Number(notice.outcome === "refused"));
  const held = state.files.filter((entry) => entry.state === "held");
  const messages = [...unsent, ...state.notices.toSorted((a, b) => urgency(b) - urgency(a))].filter((item) => item.message).map((item) => html`<li>${item.message}
    ${item.filed_under && html` <a href=${`/smears/${item.filed_under}/`} target="_blank">Open that smear</a>`}</li>`);
  if (!blocking) {
    return messages.length > 0 && html`<details class="notice"><summary>${some(messages.length, "file")} not added</summary><ul>${messages}</ul></details>`;
  }
  const goOn = () => attempt("POST", "uploads/acknowledge/").then(() => update({ files: state.files.filter((entry) => !["failed", "held"].includes(entry.state)) }));
  return html`<div class="notice caution stack" role="alert">
    <p><b>${held.length ? "These may be another patient's images. Check the slide's label." : missing ? `${some(missing, "file")} of this smear's upload ${missing === 1 ? "has" : "have"} not arrived.` : "Not every file could be stored."}</b>
      ${" "}${held.length ? "Add them with a reason" : "Drop them in again"}, or go on without them. Until then the smear cannot be signed.</p>
    ${messages.length > 0 && html`<ul>${messages.slice(0, 8)}</ul>`}
    ${messages.length > 8 && html`<details><summary>${messages.length - 8} more</summary><ul>${messages.slice(8)}</ul></details>`}
    <div class="row">
      ${unsent.length > 0 && html`<button onClick=${sendFailedAgain}>Send again</button>`}
      ${held.length > 0 && html`<button onClick=${() => open({ kind: "held", held })}>Add them anyway…</button>`}
      <button onClick=${goOn}>Go on without them</button>
    </div>
  </div>`;
}
