// The server's cells and observations, with this page's own edits laid over them at once.
import { settings } from "../lib/ui.js";
import { LABELS } from "./labels.js";
import { state } from "./store.js";

const numbers = new Map();
let made = {};

function edited(cell, { path, body }) {
  if (path === "marks/") return { ...cell, marks: [...cell.marks.filter((mark) => mark !== body.mark), ...(body.on ? [body.mark] : [])] };
  if (!body.label) return { ...cell, label: cell.predicted, labelled_by: null };
  return { ...cell, label: body.label, labelled_by: settings.user.username, possible_blast: false, suggested: false };
}

/** By id. The same map is given again until something changes. */
export function cellsById() {
  if (made.cells === state.cells && made.edits === state.edits) return made.byId;
  const byId = new Map(state.cells.map((cell) => [cell.id, cell]));
  for (const edit of state.edits) {
    for (const { id, version } of edit.body.cells ?? []) {
      if (byId.get(id)?.version === version) byId.set(id, { ...edited(byId.get(id), edit), version: version + 1 });
    }
  }
  for (const id of byId.keys()) if (!numbers.has(id)) numbers.set(id, numbers.size);
  made = { cells: state.cells, edits: state.edits, byId, list: [...byId.values()] };
  return byId;
}

export const currentCells = () => cellsById() && made.list;

/** Each cell's number is as long as the others, so that typing one needs no Enter. It lasts as long as the page. */
export const numberWidth = () => Math.max(2, `${numbers.size - 1}`.length);
export const numberOf = (cell) => `${numbers.get(cell.id)}`.padStart(numberWidth(), "0");

export const cellName = (cell) => (cell.possible_blast ? "Possible blast" : LABELS[cell.label].text);

/** By name: value, version and by. A withdrawn one has the value null. */
export function observations() {
  const byName = new Map(state.observations.map((each) => [each.name, each]));
  for (const { path, body } of state.edits) {
    if (path === "observations/" && (byName.get(body.name)?.version ?? 0) === body.version) {
      byName.set(body.name, { ...body, version: body.version + 1, by: settings.user.username });
    }
  }
  return byName;
}

export const observed = (name) => observations().get(name)?.value ?? null;
