// Bulk upload: choose a folder or ZIP, confirm whose each subfolder is, and then send the files, three at a time.
import { request } from "../lib/api.js";
import { day, Field, html, minute, patientName, pause, render, settings, some } from "../lib/ui.js";

const LANES = 3;
const TRIES = 4;
const FATES = { filed: "filed", repeated: "there already", held: "held", refused: "refused", discarded: "discarded", expected: "to come", queued: "to come" };
const START = { batch: null, files: new Map(), unticked: new Set(), busy: "", share: undefined, refusal: "", unsent: [] };
let state = START;

const count = (folder, fates = Object.keys(FATES)) => fates.reduce((sum, fate) => sum + (folder.fates[fate] ?? 0), 0);
const total = (fates) => state.batch.folders.reduce((sum, folder) => sum + count(folder, fates), 0);
const told = (howMany) => Object.keys(FATES).filter((fate) => howMany([fate])).map((fate) => `${howMany([fate])} ${FATES[fate]}`).join(", ");
const own = (path = "") => `/bulk-uploads/${state.batch.id}/${path}`;
const form = (fields) => Object.entries(fields).reduce((data, field) => (data.append(...field), data), new FormData());

function update(changes) {
  state = { ...state, ...changes };
  render(html`<${Page} />`, document.getElementById("bulk"));
}

async function attempt(busy, work) {
  update({ busy, share: undefined, refusal: "" });
  try {
    await work();
  } catch (failure) {
    update({ refusal: failure.message });
  }
  update({ busy: "" });
}

function choose(input, isZip) {
  const chosen = [...input.files];
  input.value = "";
  if (!chosen.length) return;
  const files = new Map(chosen.map((file) => [file.webkitRelativePath.replaceAll("\\", "/"), file]));
  update({ ...START, files, unticked: new Set() });
  attempt(isZip ? "Sending the ZIP…" : "Matching the folders…", async () => {
    const sent = isZip
      ? request("POST", "/bulk-uploads/zip/", form({ file: chosen[0] }), { onProgress: (share) => update({ share }) })
      : request("POST", "/bulk-uploads/", { paths: [...files.keys()] });
    update({ batch: await sent });
  });
}

/** Each step may be repeated, so this also takes up an upload that was broken off. */
function upload() {
  attempt("Uploading. Keep this page open.", async () => {
    update({ batch: await request("POST", own("confirm/"), { hold: [...state.unticked] }), unsent: [] });
    const paths = [...state.batch.expected];
    let lanes = LANES;
    for (let lane = 0; lane < LANES; lane++) sendFrom(paths).then(() => lanes--);
    for (let last = false; !last || total(["queued"]); ) {
      await pause(lanes || total(["queued"]) ? 700 + total() / 5 : 0);
      last = !lanes;
      const batch = await request("GET", own(), null, { background: true }).catch((failure) => {
        if (last) throw failure;
        return state.batch;
      });
      update({ batch, busy: lanes ? state.busy : "A worker is filing the images. You may leave this page." });
      update({ share: 1 - total(["expected", "queued"]) / total() });
    }
  });
}

async function sendFrom(paths) {
  for (let path; (path = paths.shift()); ) {
    for (let tries = 1; ; tries++) {
      try {
        await request("POST", own("files/"), form({ path, file: state.files.get(path) }));
        break;
      } catch (failure) {
        if (failure.passing && tries < TRIES) await pause(500 * tries);
        else {
          update({ unsent: [...state.unsent, { path, reason: failure.message }] });
          break;
        }
      }
    }
  }
}

function tick(name, on) {
  state.unticked[on ? "delete" : "add"](name);
  update({});
}

function Folder({ folder }) {
  const { name, smear, patient, held_for: heldFor } = folder;
  return html`<tr>
    <th scope="row">${name || "Loose files"}</th>
    <td class="number">${count(folder)}<span class="narrow-only"> file${count(folder) === 1 ? "" : "s"}</span></td>
    <td>${patient && html`<b>${patientName(patient)}</b>
      <div class="muted small">${patient.mrn} · ${patient.sex} · ${patient.birth_date ? `born ${day(patient.birth_date)}` : "date of birth unknown"}</div>`}</td>
    <td>${smear && html`<a href="${settings.worklist}smears/${smear.id}/" target="_blank">${smear.accession}</a> ${smear.priority === "stat" && html`<span class="chip strong">STAT</span>`}
      <div class="muted small">${minute(smear.collected_at)}${smear.status !== "empty" && !state.batch.confirmed && " · has images"}</div>`}</td>
    <td class="main">
      ${state.batch.confirmed && html`<div>${told((fates) => count(folder, fates))}</div>`}
      ${heldFor
        ? html`<div class="fault small">${!state.batch.confirmed && "To be held. "}${heldFor}</div>`
        : !state.batch.confirmed && html`<label class="check"><input type="checkbox" checked=${!state.unticked.has(name)} onChange=${(event) => tick(name, event.target.checked)} /> File to ${smear.accession}</label>`}
    </td>
  </tr>`;
}

function Summary() {
  const { batch, busy, unticked } = state;
  if (!batch.confirmed) {
    const filed = batch.folders.filter((folder) => !folder.held_for && !unticked.has(folder.name));
    const files = filed.reduce((sum, folder) => sum + count(folder), 0);
    return html`<div class="card row">
      <div class="grow"><h2 aria-live="polite">${some(files, "file")} for ${some(new Set(filed.map((folder) => folder.smear.id)).size, "smear")}${files < total() && `; ${total() - files} to be held`}</h2>
        <p class="muted">Check each patient against the slide's label. A folder that you untick is held.</p></div>
      <button class="primary" disabled=${!!busy} onClick=${upload}>Confirm and upload</button>
    </div>`;
  }
  if (busy) return null;
  const [left, held] = [total(["expected", "queued"]), total(["held"])];
  return html`<div class="card row">
    <h2 class="grow" aria-live="polite">${left ? `${some(left, "file")} still to come` : `Finished: ${told(total)}`}</h2>
    ${held > 0 && html`<a class="button" href=${settings.held}>Held files</a>`}
    ${left ? html`<button class="primary" onClick=${upload}>Try again</button>` : html`<a class="button primary" href=${settings.worklist}>Worklist</a>`}
  </div>`;
}

function Page() {
  const { batch, busy, share, refusal, unsent } = state;
  const troubles = [...unsent, ...(batch?.troubles ?? [])];
  return html`
    <div class="card columns">
      <${Field} label="A folder" name="folder" type="file" webkitdirectory disabled=${!!busy} onChange=${(event) => choose(event.target, false)}
        hint="With a subfolder for each smear, named by its accession. You confirm the patients before anything is filed." />
      <${Field} label="Or a ZIP of such a folder" name="zip" type="file" accept=".zip" disabled=${!!busy} onChange=${(event) => choose(event.target, true)} />
    </div>
    ${refusal && html`<p class="notice caution" role="alert">${refusal}</p>`}
    ${busy && html`<div class="card stack"><p role="status">${busy}</p><progress aria-label="Progress" ...${share === undefined ? {} : { value: share }} /></div>`}
    ${batch && html`<${Summary} />`}
    ${troubles.length > 0 && html`<div class="notice caution" role="alert">
      ${troubles.slice(0, 20).map(({ path, reason }) => html`<p><b>${path}</b>: ${reason.replace(`${path.split("/").pop()}: `, "")}</p>`)}
      ${troubles.length > 20 && html`<p>And ${troubles.length - 20} more.</p>`}
    </div>`}
    ${batch && html`<div class="card flush" tabindex="0" role="region" aria-label="Folders"><table class="stacks">
      <thead><tr><th>Folder</th><th class="number">Files</th><th>Patient</th><th>Order</th><th class="bar">What happens</th></tr></thead>
      <tbody>${batch.folders.map((folder) => html`<${Folder} key=${folder.name} folder=${folder} />`)}</tbody>
    </table></div>`}`;
}

addEventListener("beforeunload", (event) => state.batch?.confirmed && state.batch.expected.length && event.preventDefault());
update({});
