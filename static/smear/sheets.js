// Which sheets of cell pictures have arrived. A cell has not been shown while its picture is blank.
import { address } from "./api.js";
import { update } from "./store.js";

const sheets = new Map(); // id → "loading", "loaded" or "failed"
const attempts = new Map();

export const isLoaded = (id) => sheets.get(id) === "loaded";
export const anyFailed = () => [...sheets.values()].includes("failed");

/** The sheet's address. Asking for it starts the download. */
export function sheetAddress(id) {
  const url = address(`sheets/${id}/${attempts.has(id) ? `?attempt=${attempts.get(id)}` : ""}`);
  if (!sheets.has(id)) {
    sheets.set(id, "loading");
    const image = new Image();
    image.onload = () => sheets.set(id, "loaded");
    image.onerror = () => update(void sheets.set(id, "failed"));
    image.src = url;
  }
  return url;
}

export function loadFailedAgain() {
  for (const [id, status] of sheets) {
    if (status !== "failed") continue;
    sheets.delete(id);
    attempts.set(id, (attempts.get(id) ?? 0) + 1);
  }
  update();
}
