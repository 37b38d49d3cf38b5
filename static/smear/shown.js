// Which cells have been on the screen, with their pictures loaded and nothing over them.
import { cellsById, currentCells } from "./current.js";
import { fetchSheet, isLoaded, sheetAddress } from "./sheets.js";
import { redrawSoon, state, update } from "./store.js";
import { LABELS, settings } from "./ui.js";

const shown = new Map(); // by cell: the labels under which it was shown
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
const matters = (cell) => cell.possible_blast || (cell.counted && !state.smear.differential.manual) || LABELS[cell.label].blast || cell.blast_odds >= 0.5;

/** A cell to which a colleague or a new analysis has given another label has to be seen again. */
const wasShown = (cell) => shown.has(cell.id) && (shown.get(cell.id).has(cell.label) || cell.labelled_by === settings.user.username);
export const notShown = () => currentCells().filter((cell) => matters(cell) && !wasShown(cell));

/** What the screen shows at a share of an element's height, if that place is on it. */
export function frontOf(element, share) {
  const { left, top, width, height } = element.getBoundingClientRect();
  const y = top + share * height;
  return y >= 0 && y < innerHeight ? document.elementFromPoint(left + width / 2, y) : null;
}

/** Call it whenever tiles may have moved. */
export function look() {
  if (!state.smear || document.hidden) return;
  let asked = false;
  for (const tile of near) {
    const cell = cellOf(tile);
    if (cell && !sheetAddress(cell.tile)) {
      fetchSheet(cell.tile);
      asked = true;
    }
    if (!cell || wasShown(cell) || !isLoaded(cell.tile)) continue;
    if (![0.25, 0.75].every((share) => tile.contains(frontOf(tile, share)))) continue; // the cell fills the middle half
    shown.set(cell.id, new Set(shown.get(cell.id)).add(cell.label));
    redrawSoon();
  }
  if (asked) update();
}

for (const type of ["scroll", "resize", "visibilitychange"]) addEventListener(type, look, { passive: true });
