// Sending files: their number first, then one a request, three at a time.
import { request } from "./api.js";
import { isSending, load, redrawSoon, state, update } from "./store.js";
import { pause, settings } from "./ui.js";

const LITTER = /(^|\/)(\.|__MACOSX\/|thumbs\.db$|desktop\.ini$)/i;
const LANES = 3;
const TRIES = 4;
let busy = 0;

/** Takes [path, File] pairs. */
export async function addFiles(found) {
  const files = found.filter(([path]) => !LITTER.test(path.replace(/^\/?[^/]*\/(?=.)/, "")));
  if (!files.length) return update({ refusal: "There are no files in that folder." });
  try {
    const upload = await request("POST", "uploads/", { expected_images: files.length });
    files.sort(([a], [b]) => a.localeCompare(b, undefined, { numeric: true }));
    const entries = files.map(([, file], position) => ({ file, position, upload: upload.id, state: "waiting", sent: 0 }));
    update({ files: [...state.files.filter((entry) => isSending(entry) || entry.state === "failed"), ...entries], refusal: null });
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
  const { file, upload, position } = entry;
  if (file.size > settings.maxBytes) {
    return { state: "failed", message: `${file.name}: it is over the limit of ${Math.round(settings.maxBytes / 2 ** 20)} MB.` };
  }
  const form = new FormData();
  for (const [name, value] of Object.entries({ file, upload, position })) form.append(name, value);
  for (let tries = 1; ; tries++) {
    try {
      const receipt = await request("POST", "images/", form, { onProgress: (sent) => redrawSoon((entry.sent = sent)) });
      return { state: receipt.outcome, sent: 1 };
    } catch (failure) {
      if (failure.body.outcome) return { state: "refused", sent: 0 };
      if (!failure.passing || tries === TRIES) return { state: "failed", sent: 0, message: `${file.name}: ${failure.message}` };
      await pause(500 * tries);
    }
  }
}
