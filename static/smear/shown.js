// Which cells have been on the screen, with their pictures loaded and nothing over them.
import { cellsById, currentCells } from "./current.js";
import { fetchSheet, isLoaded, sheetAddress } from "./sheets.js";
import { redrawSoon, state, update } from "./store.js";

const HEADING = 28; // a class's name lies over its first row
const shown = new Set();
const near = new Set(); // tiles on or close to the screen

const cellOf = (tile) => cellsById().get(Number(tile.dataset.id));
const watcher = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) isIntersecting ? near.add(target) : near.delete(target);
    look();
  },
  { rootMargin: "300px" },
);

export const watch = (tile) => watcher.observe(tile);
export function unwatch(tile) {
  watcher.unobserve(tile);
  near.delete(tile);
}

/** A manual count does not rest on the pictures, so then only those that raise a flag have to be seen. */
const matters = (cell) => cell.possible_blast || (cell.counted && !state.smear.differential.manual) || cell.blast_odds >= 0.5;
export const notShown = () => currentCells().filter((cell) => matters(cell) && !shown.has(cell.id));

/** Call it whenever tiles may have moved. */
export function look() {
  if (!state.smear || document.hidden) return;
  const top = Math.max(0, ...[...document.querySelectorAll(".stuck")].map((bar) => bar.getBoundingClientRect().bottom).filter((bottom) => bottom < innerHeight / 2)) + HEADING;
  const bottom = Math.min(innerHeight, document.querySelector(".palette")?.getBoundingClientRect().top ?? Infinity);
  let asked = false;
  for (const tile of near) {
    const cell = cellOf(tile);
    if (cell && !sheetAddress(cell.tile)) {
      fetchSheet(cell.tile);
      asked = true;
    }
    if (!cell || shown.has(cell.id) || state.dialog || !isLoaded(cell.tile)) continue;
    const box = tile.getBoundingClientRect();
    const margin = box.height / 4; // the cell lies in the middle of its picture
    if (!box.height || box.top + margin < top || box.bottom - margin > bottom) continue;
    shown.add(cell.id);
    redrawSoon();
  }
  if (asked) update();
}

for (const type of ["scroll", "resize", "visibilitychange"]) addEventListener(type, look, { passive: true });
