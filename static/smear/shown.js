// Which cells have been on the screen, with their pictures loaded and nothing over them.
import { settings } from "../lib/ui.js";
import { cellsById, currentCells } from "./current.js";
import { LABELS } from "./labels.js";
import { fetchSheet, isLoaded, sheetAddress } from "./sheets.js";
import { redrawSoon, state, update } from "./store.js";

const BARS = "#call-alert, .identity, .toolbar, .group-head, .palette"; // all that sticks over the gallery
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

/**
 * Gives a test of whether the point at a share of an element's height is on the screen, and under none of `covers`.
 * `elementFromPoint` would take 2 ms a call among 2,000 tiles.
 */
export function sight(covers = BARS) {
  const boxes = [...document.querySelectorAll(covers)].map((cover) => cover.getBoundingClientRect());
  return (element, share = 0.5) => {
    const { left, top, width, height } = element.getBoundingClientRect();
    const [x, y] = [left + width / 2, top + share * height];
    return height > 0 && y >= 0 && y < innerHeight && !boxes.some((box) => x >= box.left && x < box.right && y >= box.top && y < box.bottom);
  };
}

/** Call it whenever tiles may have moved. */
export function look() {
  if (!state.smear || document.hidden) return;
  const [inSight, dialog] = [sight(`${BARS}, .trouble > *`), document.querySelector("dialog[open]")];
  let asked = false;
  for (const tile of near) {
    const cell = cellOf(tile);
    if (cell && !sheetAddress(cell.tile)) {
      fetchSheet(cell.tile);
      asked = true;
    }
    if (!cell || dialog || wasShown(cell) || !isLoaded(cell.tile)) continue;
    if (!inSight(tile, 0.25) || !inSight(tile, 0.75)) continue; // the cell fills the middle half
    shown.set(cell.id, new Set(shown.get(cell.id)).add(cell.label));
    redrawSoon();
  }
  if (asked) update();
}

for (const type of ["scroll", "resize", "visibilitychange"]) addEventListener(type, look, { passive: true });
