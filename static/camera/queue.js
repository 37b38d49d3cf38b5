// The photos that the portal does not have yet. A photo taken through a page is in no gallery, and a phone may close
// the page whenever its camera opens, so each is kept in the browser's database until the portal has answered for it.
import { request } from "../lib/api.js";
import { newId, pause, settings } from "../lib/ui.js";

const RETRY = 2000;
const CLOCK = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium", timeZone: settings.timeZone });

/** Oldest first. `state` is waiting, sending or held; then stored, duplicate or refused. */
export const photos = [];
export const unsent = () => photos.filter((photo) => photo.bytes);
let changed;
let running = false;

const answer = (asked) => new Promise((resolve, reject) => Object.assign(asked, { onsuccess: () => resolve(asked.result), onerror: () => reject(asked.error) }));

async function stored(use) {
  const opening = indexedDB.open("wbc photos");
  opening.onupgradeneeded = () => opening.result.createObjectStore("photos", { keyPath: "id" }).createIndex("smear", "smear");
  const database = await answer(opening);
  const change = database.transaction("photos", "readwrite");
  const asked = use(change.objectStore("photos"));
  database.close();
  await new Promise((resolve, reject) => Object.assign(change, { oncomplete: resolve, onabort: reject }));
  return asked.result;
}

async function keep(photo) {
  const { id, at, name, bytes, upload } = photo;
  photo.kept = await stored((store) => store.put({ id, at, name, bytes, upload, smear: settings.storage })).catch(() => false);
}

export async function resume(onChange) {
  changed = onChange;
  const earlier = await stored((store) => store.index("smear").getAll(settings.storage)).catch(() => []);
  photos.push(...earlier.sort((a, b) => a.at - b.at).map((photo) => ({ ...photo, state: "waiting", kept: true })));
  sendAll();
}

export async function add(file) {
  // An iPhone calls every photo image.jpg.
  const name = `photo-${CLOCK.format().replaceAll(":", "")}${file.name.match(/\.\w+$/)?.[0] ?? ""}`;
  const photo = { id: newId(), at: Date.now(), name, state: "waiting" };
  if (file.size > settings.maxBytes) {
    Object.assign(photo, { state: "refused", message: `It is over the limit of ${Math.round(settings.maxBytes / 2 ** 20)} MB. Choose a lower resolution.` });
  } else {
    try {
      photo.bytes = await file.arrayBuffer();
      await keep(photo);
    } catch {
      Object.assign(photo, { state: "refused", message: "The phone could not read it. Take it again." });
    }
  }
  const read = (each) => ["duplicate", "refused"].includes(each.state); // or they would stand above newer verdicts
  photos.splice(0, Infinity, ...photos.filter((each) => !read(each)), photo);
  sendAll();
}

export function again(photo) {
  Object.assign(photo, { state: "waiting", key: null });
  sendAll();
}

export async function discard(photo) {
  photos.splice(photos.indexOf(photo), 1);
  await forget(photo);
  changed();
}

async function forget(photo) {
  photo.bytes = null;
  await stored((store) => store.delete(photo.id)).catch(() => {}); // it is then sent again, and counted once
}

async function sendAll() {
  changed();
  if (running) return;
  running = true;
  for (let photo; (photo = photos.find((each) => each.state === "waiting")); ) {
    await send(photo);
    changed({ settled: photo.state !== "waiting" });
    if (photo.state === "waiting") await pause(RETRY);
  }
  running = false;
}

async function send(photo) {
  try {
    if (!photo.upload) {
      // Declared, so that nobody signs the smear while the photo is on its way.
      photo.upload = (await request("POST", "uploads/", { expected_images: 1, names: [photo.name] }, { background: true, key: (photo.key ??= newId()) })).id;
      await keep(photo);
    }
    const form = new FormData();
    form.append("file", new Blob([photo.bytes]), photo.name);
    form.append("upload", photo.upload);
    const receipt = await request("POST", "images/", form, { onProgress: (sent) => changed(void Object.assign(photo, { state: "sending", sent })) });
    Object.assign(photo, { state: receipt.outcome, message: receipt.message });
  } catch (failure) {
    const state = failure.body.outcome ? "refused" : failure.passing ? "waiting" : "held";
    Object.assign(photo, { state, message: failure.message });
    if (state !== "refused") return;
  }
  await forget(photo);
}
