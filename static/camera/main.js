// The phone's page: whose smear it is, the count so far, one button, and what became of each photo.
import { leave, request } from "../lib/api.js";
import { day, html, patientName, pause, render, sentence, some, useRef } from "../lib/ui.js";
import { add, again, discard, photos, resume, unsent } from "./queue.js";

const CLOSED = { signed: "This smear is signed", amending: "This smear is signed", retracted: "This smear's report is retracted", void: "This smear is void" };
const NOT_ADDED = { waiting: "Not sent yet", sending: "Sending…", held: "Not sent", refused: "Not added", duplicate: "Already there", stored: "Looking for cells…" };
const NOT_COUNTED = { waiting: "Looking for cells…", unusable: "Unusable", failed: "Could not be analysed", excluded: "Excluded" };

let smear;
let failure;
let asked = 0;
let shooting = false; // the phone's camera hides the page

function Identity() {
  const { patient, accession, leukocytes, target } = smear;
  const born = patient.birth_date ? `born ${patient.birth_estimated ? "about " : ""}${day(patient.birth_date)}` : "date of birth unknown";
  return html`<section class="whose" aria-label="Patient and count">
    <h1>${patientName(patient)}</h1>
    <p>${patient.mrn} · ${born} · smear <b>${accession}</b></p>
    <p class="row" role="status"><span class="grow"><b class="tally">${leukocytes}</b> of ${target} leukocytes</span>
      ${smear.takes_images && (leukocytes >= target ? html`<span class="chip present">Target reached</span>` : html`<span class="muted">${target - leukocytes} to go</span>`)}</p>
    <progress value=${leukocytes} max=${target} aria-label="Toward the target" />
  </section>`;
}

function trouble() {
  const waiting = unsent().length;
  const safe = unsent().every((photo) => photo.kept) ? "kept on this phone" : "lost if this page is closed";
  const left = waiting ? ` ${some(waiting, "photo")} not sent, and ${safe}.` : "";
  if (failure?.status === 401) return `You are signed out. Scan a new QR code on the smear's page.${left}`;
  if (failure) return `${failure.message} It is tried again by itself.${left}`;
  if (!smear) return null;
  if (!smear.takes_images) return `${CLOSED[smear.status]}, and takes no more photos.${left}`;
  if (smear.stalled) return "The portal has the photos, but no worker is running to analyse them.";
  return smear.status === "failed" && `${sentence(smear.unfinished)}. See to it on the smear's page.`;
}

const Row = ({ name, verdict, bad, message, children }) => html`<li class=${bad ? "bad" : ""}>
  <p class="row"><b class="grow">${verdict}</b><span class="muted small">${name}</span></p>
  ${message && html`<p>${message}</p>`}${children}
</li>`;

function Photo({ photo }) {
  const { name, state, sent, message } = photo;
  const final = !["waiting", "sending", "stored"].includes(state);
  return html`<${Row} name=${name} verdict=${NOT_ADDED[state]} bad=${final} message=${final && sentence(message.replace(`${name}: `, ""))}>
    ${state === "sending" && html`<progress value=${sent} aria-label="Sent so far" />`}
    ${state === "held" && html`<p class="row"><button onClick=${() => again(photo)}>Try again</button><button onClick=${() => discard(photo)}>Discard</button></p>`}
  <//>`;
}

function Field({ image }) {
  const { name, status, leukocytes, repeated, message } = image;
  const found = leukocytes ? some(leukocytes, "leukocyte") : `No ${repeated ? "new " : ""}leukocytes`;
  const overlap = repeated > 0 && `${some(repeated, "cell")} counted in an earlier photo. Move the stage further.`;
  const unusable = status === "waiting" && image.surveyed && message; // the survey knows before the cells are sought
  return html`<${Row} name=${name} verdict=${unusable ? "Unusable" : (NOT_COUNTED[status] ?? found)} bad=${message || status === "failed"}
    message=${[message && sentence(message), overlap].filter(Boolean).join(" ")} />`;
}

function Shutter() {
  const input = useRef();
  const shoot = () => {
    shooting = true;
    input.current.click();
  };
  const taken = async ({ target }) => {
    for (const file of [...target.files]) await add(file);
    [target.value, shooting] = ["", false];
    scrollTo(0, 0);
  };
  return html`<div class="shutter">
    <button class="primary" onClick=${shoot}>Photograph a field</button>
    <input ref=${input} type="file" accept="image/*" capture="environment" hidden onChange=${taken} oncancel=${() => (shooting = false)} />
  </div>`;
}

function Page() {
  const notice = trouble();
  if (!smear) return html`<p class="card empty" role="status">${notice ?? "Loading the smear…"}</p>`;
  return html`<${Identity} />
    <div class="stack roll">
      <div role="alert">${notice && html`<p class="notice caution">${notice}</p>`}</div>
      ${photos.length + smear.images.length === 0 && smear.takes_images && html`<p class="muted">Check the name against the slide's label. Hold the phone to the eyepiece until the field is round and sharp, where red cells just touch.</p>`}
      <ol aria-label="Photos, the latest first" aria-live="polite">
        ${photos.toReversed().map((photo) => html`<${Photo} key=${photo.id} photo=${photo} />`)}
        ${smear.images.map((image) => html`<${Field} key=${image.id} image=${image} />`)}
      </ol>
    </div>
    ${smear.takes_images && failure?.status !== 401 && html`<${Shutter} />`}`;
}

const draw = () => render(html`<${Page} />`, document.getElementById("camera"));

/** If the page falls silent without this, the signer is told that the phone may hold photos. */
function putAway({ type } = {}) {
  if ((document.hidden || type === "pagehide") && !shooting && !unsent().length) leave("camera/");
}

async function load() {
  const [turn, landed] = [++asked, photos.filter((photo) => photo.state === "stored")];
  const [fresh, fault] = await request("GET", "camera/").then((state) => [state], (error) => [smear, error]);
  if (turn !== asked) return;
  [smear, failure] = [fresh, fault];
  if (!fault) for (const photo of landed) photos.splice(photos.indexOf(photo), 1); // the portal lists them now
  draw();
  putAway();
}

// With photos unsent, the lapsed session's curtain covers the page instead of leaving it, and says that they wait.
addEventListener("beforeunload", (event) => unsent().length && event.preventDefault());
draw();
await resume(({ settled } = {}) => (settled ? load() : draw()));
for (const type of ["visibilitychange", "pagehide"]) addEventListener(type, putAway);
for (;;) {
  if (!document.hidden || !smear) await load();
  await pause(!failure && smear?.status === "analysing" ? 400 : 2000);
}
