// Sending files: their names first, then one a request, three at a time.
import { request } from "../lib/api.js";
import { newId, pause, settings } from "../lib/ui.js";
import { isSending, load, redrawSoon, state, update } from "./store.js";
import { mayBeSlide, sendInParts } from "./transfers.js";

const LITTER = /(^|\/)(\.|__MACOSX\/|thumbs\.db$|desktop\.ini$)/i;
const LANES = 3;
const TRIES = 4;
const FULL_DISK = 507;
let busy = 0;

/** Takes [path, File] pairs. */
export async function addFiles(found) {
  const files = found.filter(([path]) => !LITTER.test(path.replace(/^\/?[^/]*\/(?=.)/, "")));
  if (!files.length) return update({ refusal: "There are no files in that folder." });
  try {
    const [key, selected] = [newId(), state.asSelected];
    const declared = { expected_images: files.length, names: files.map(([, file]) => file.name) };
    const upload = await persist(() => request("POST", "uploads/", declared, { key }));
    files.sort(([a], [b]) => a.localeCompare(b, undefined, { numeric: true }));
    const entries = files.map(([, file], position) => ({ file, position, upload: upload.id, selected, state: "waiting", sent: 0 }));
    update({ files: [...state.files.filter((entry) => isSending(entry) || ["failed", "held"].includes(entry.state)), ...entries], refusal: null });
    sendAll();
  } catch (failure) {
    const tooMany = files.length > settings.maxImages;
    update({ refusal: `Nothing was uploaded. ${tooMany ? `A smear takes at most ${settings.maxImages} images.` : failure.message}` });
  }
}

export function sendFailedAgain() {
  for (const entry of state.files) if (entry.state === "failed") entry.state = "waiting";
  sendAll();
}

/** Those that another patient has. */
export function sendHeld(entries, reason) {
  for (const entry of entries) Object.assign(entry, { state: "waiting", reason });
  sendAll();
}

export function addPasted(transfer) {
  const time = new Date().toLocaleTimeString("en-GB", { timeZone: settings.timeZone }).replaceAll(":", ".");
  // Browsers give every copied picture the same name.
  const files = [...transfer.files].map((file) => (file.name === "image.png" ? new File([file], `pasted ${time}.png`) : file));
  addFiles(files.map((file) => [file.name, file]));
}

export async function addDropped(transfer) {
  // The items are gone once the event returns, so they are taken before anything is awaited.
  const items = [...transfer.items].filter((item) => item.kind === "file").map((item) => item.webkitGetAsEntry() ?? item.getAsFile());
  try {
    await addFiles((await Promise.all(items.map(walk))).flat());
  } catch {
    update({ refusal: "Nothing was uploaded, because part of that folder could not be read." });
  }
}

async function walk(entry) {
  if (entry instanceof File) return [[entry.name, entry]];
  if (entry.isFile) return [[entry.fullPath, await new Promise((...settle) => entry.file(...settle))]];
  const reader = entry.createReader();
  const found = [];
  // Each call gives at most 100 entries.
  for (let batch; (batch = await new Promise((...settle) => reader.readEntries(...settle))).length; ) {
    found.push(...(await Promise.all(batch.map(walk))).flat());
  }
  return found;
}

function sendAll() {
  for (let lane = busy; lane < LANES; lane++) runLane();
}

async function runLane() {
  busy++;
  for (let entry; (entry = state.files.find((each) => each.state === "waiting")); ) {
    entry.state = "sending";
    Object.assign(entry, await send(entry));
    redrawSoon();
  }
  if (--busy === 0) await load();
}

async function send(entry) {
  const { file, upload, position, selected, reason } = entry;
  const inParts = await mayBeSlide(file);
  const limit = inParts ? settings.maxSlideBytes : /\.zip$/i.test(file.name) ? settings.maxArchiveBytes : settings.maxBytes;
  if (file.size > limit) return { state: "failed", message: `${file.name}: it is over the limit of ${Math.round(limit / 2 ** 20)} MB.` };
  const [fields, form] = [{ upload, position, selected, ...(reason && { reason }) }, new FormData()];
  const onProgress = (sent) => redrawSoon((entry.sent = sent));
  for (const [name, value] of Object.entries({ file, ...fields })) form.append(name, value);
  try {
    const receipt = await (inParts ? sendInParts(file, fields, persist, onProgress) : persist(() => request("POST", "images/", form, { onProgress })));
    return { state: receipt.outcome, sent: 1 };
  } catch ({ status, body, message }) {
    if (body.filed_under) return { state: "held", sent: 0, warnings: [body, ...body.members].filter((each) => each.filed_under && !each.members?.length) };
    if (body.outcome) return { state: body.members.some((member) => member.outcome !== "refused") ? "partial" : "refused", sent: 0 };
    if (status === FULL_DISK) for (const other of state.files) if (other.state === "waiting") Object.assign(other, { state: "failed", message: null });
    return { state: "failed", sent: 0, message: `${file.name}: ${message}` };
  }
}

/** Tries a few times, and between them waits for as long as the portal is out of reach. */
async function persist(call) {
  for (let tries = 1; ; tries++) {
    try {
      return await call();
    } catch (failure) {
      if (!failure.passing || failure.status === FULL_DISK || tries === TRIES) throw failure;
      await load();
      do await pause(500 * tries);
      while (state.failure?.passing);
    }
  }
}
