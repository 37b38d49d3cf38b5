// Which sheets of cell pictures have arrived. A large smear's are fetched as their cells near the screen.
import { address } from "../lib/api.js";
import { redrawSoon, update } from "./store.js";

const sheets = new Map(); // id → status ("loading", "loaded" or "failed"), url, tile and attempt

export const isLoaded = (tile) => sheets.get(tile.sheet)?.status === "loaded";
export const anyFailed = () => [...sheets.values()].some((sheet) => sheet.status === "failed");

/** Nothing until the sheet has been asked for. */
export const sheetAddress = (tile) => sheets.get(tile.sheet)?.url;

/** Starts the download of a tile's sheet, if that is still to do. */
export function fetchSheet(tile, attempt = 0) {
  if (sheets.has(tile.sheet) && !attempt) return;
  const url = address(`/smears/${tile.smear}/sheets/${tile.sheet}/${attempt ? `?attempt=${attempt}` : ""}`);
  const image = new Image();
  const sheet = { status: "loading", url, tile, attempt, image }; // holding the image keeps it in the browser's memory
  sheets.set(tile.sheet, sheet);
  image.onload = image.onerror = ({ type }) => {
    sheet.status = type === "load" ? "loaded" : "failed";
    redrawSoon();
  };
  image.src = url;
}

export function loadFailedAgain() {
  for (const { status, tile, attempt } of sheets.values()) if (status === "failed") fetchSheet(tile, attempt + 1);
  update();
}
