// Which cells are selected. The order of the tiles on the page is the order of ranges and arrow keys.
import { request } from "../lib/api.js";
import { some } from "../lib/ui.js";
import { cellName, cellsById, currentCells, numberWidth } from "./current.js";
import { naming, relabel } from "./edits.js";
import { sight } from "./shown.js";
import { drawNow, say, state, update } from "./store.js";

let pivot; // where a range starts

const tiles = () => [...document.querySelectorAll(".tile[data-id]")];
const idOf = (tile) => Number(tile.dataset.id);
const tileOf = (id) => document.querySelector(`.tile[data-id="${id}"]`);

export const selectedCells = () => [...state.selected].map((id) => cellsById().get(id)).filter(Boolean);
export const select = (ids) => update({ selected: new Set(ids), alike: null });

/** Brings a cell's tile into view, in the gallery if this tab lacks it. */
export function bringIntoView(id, { block = "nearest", focus = true } = {}) {
  drawNow();
  if (!tileOf(id) && cellsById().has(id)) {
    update({ tab: "cells", disputedOnly: false });
    drawNow();
  }
  document.documentElement.style.scrollPaddingBottom = `${(document.querySelector(".palette")?.offsetHeight ?? 0) + 16}px`;
  tileOf(id)?.scrollIntoView({ block });
  if (focus) tileOf(id)?.focus({ preventScroll: true });
}

/** For when the element that had the focus is gone. */
export const focusCursor = () => tileOf(state.cursor)?.focus({ preventScroll: true });

/** Whether a key may edit the selection. One that is out of sight is brought back instead, as it may be forgotten. */
export function isSelectionInSight() {
  const cells = selectedCells();
  const [inSight, stage] = [sight(), document.querySelector(".stage")];
  if (cells.some((cell) => cell.image === state.field) && inSight(stage)) return true;
  if (tiles().some((tile) => state.selected.has(idOf(tile)) && inSight(tile))) return true;
  if (cells.length) bringIntoView(cells[0].id, { block: "center" });
  say(`Nothing was changed. ${cells.length ? "The selection was off the screen: press the key again." : `Select a cell first, by its ${numberWidth()} digits or the arrows.`}`);
  return false;
}

let drawn = new Map();

/** Call it after each drawing. A key that is already on its way must not overwrite a label that has only just come. */
export function dropOvertaken() {
  const before = drawn;
  drawn = cellsById();
  const changed = selectedCells().filter((cell) => before.has(cell.id) && cellName(before.get(cell.id)) !== cellName(cell));
  if (!changed.length) return;
  const now = new Set(changed.map((cell) => `${cellName(cell)} (${cell.labelled_by ?? "the analysis"})`));
  select([]);
  update({ refusal: `${naming(changed)} that you had selected changed to ${[...now].join(", ")}. The selection is cleared.` });
}

/** Selects a cell alone, or with `range` all up to it, or with `toggle` adds or removes it. */
export function choose(id, { range, toggle, block, focus } = {}) {
  const ids = range ? tiles().map(idOf) : [];
  if (ids.includes(pivot) && ids.includes(id)) {
    const [from, to] = [ids.indexOf(pivot), ids.indexOf(id)].sort((a, b) => a - b);
    select([...(toggle ? state.selected : []), ...ids.slice(from, to + 1)]);
  } else {
    select(!toggle ? [id] : state.selected.has(id) ? [...state.selected].filter((each) => each !== id) : [...state.selected, id]);
    pivot = id;
  }
  update({ cursor: id });
  bringIntoView(id, { block, focus });
}

export const modifiers = (event) => ({ range: event.shiftKey, toggle: event.ctrlKey || event.metaKey || state.picking });

/** The tile in the next row up or down that is nearest across. */
function inNextRow(all, at, step) {
  const from = all[at].getBoundingClientRect();
  let best;
  for (let index = at + step; all[index]; index += step) {
    const { top, left } = all[index].getBoundingClientRect();
    if (top === from.top) continue;
    if (best && top !== best.top) break;
    if (!best || Math.abs(left - from.left) < Math.abs(best.left - from.left)) best = { top, left, tile: all[index] };
  }
  return best?.tile;
}

/** With nothing selected, the first press selects the cell at the cursor. */
export function move(key, range) {
  const all = tiles();
  const at = all.findIndex((tile) => idOf(tile) === state.cursor);
  const step = /Left|Up/.test(key) ? -1 : 1;
  const ends = { Home: all[0], End: all.at(-1) };
  const next = ends[key] ?? (at < 0 ? all[0] : !state.selected.size ? all[at] : /Left|Right/.test(key) ? all[at + step] : inNextRow(all, at, step));
  if (next) choose(idOf(next), { range });
}

export function selectClass() {
  const group = (tileOf(state.cursor) ?? tiles()[0])?.parentElement;
  if (group) select([...group.children].map(idOf));
}

/** The cursor stays where the cells were. Among possible blasts the next is selected, since each needs a decision. */
export function relabelSelected(label) {
  const cells = selectedCells();
  if (!cells.length) return;
  const ids = tiles().map(idOf);
  const next = cellsById().get(ids.slice(ids.indexOf(state.cursor) + 1).find((id) => !state.selected.has(id)));
  relabel(cells, label);
  select([]);
  if (cells.length === 1 && cells[0].possible_blast && next?.possible_blast) choose(next.id);
  else update({ cursor: (next ?? cells[0]).id });
}

/** Selects the cells of the same class that look like the selected one. They move to the front of that class. */
export async function selectAlike() {
  const [cell] = selectedCells();
  if (state.selected.size !== 1 || !cell) return;
  const before = state.selected;
  try {
    const { threshold, cells } = await request("GET", `cells/${cell.id}/alike/`);
    if (state.selected !== before) return;
    const peers = new Set(currentCells().filter((each) => ["label", "possible_blast", "counted"].every((name) => each[name] === cell[name])).map((each) => each.id));
    const ranked = cells.filter(([id]) => peers.has(id));
    takeAlike([cell.id, ...ranked.map(([id]) => id)], 1 + ranked.filter(([, likeness]) => likeness >= threshold).length);
    bringIntoView(cell.id, { block: "start" });
  } catch (failure) {
    update({ refusal: failure.message });
  }
}

export function takeAlike(ids, wanted) {
  const count = Math.min(Math.max(wanted, 1), ids.length);
  update({ alike: { ids, count }, selected: new Set(ids.slice(0, count)) });
  say(`${some(count, "cell")} selected`);
}
