// Relabelling. An edit shows at once, and is sent until the server has answered it.
import { request } from "./api.js";
import { load, state, update } from "./store.js";
import { pause } from "./ui.js";

/** The cells with the unsaved edits laid over them. */
export function currentCells() {
  const edited = new Map(state.edits.flatMap(({ cells, label }) => cells.map((cell) => [cell.id, { ...cell, label }])));
  return state.cells.map((cell) => {
    const edit = edited.get(cell.id);
    if (!edit || edit.version < cell.version) return cell;
    const own = edit.label ? { label: edit.label, labelled_by: "you", possible_blast: false, suggested: false } : { label: cell.predicted, labelled_by: null };
    return { ...cell, ...own, version: edit.version + 1 };
  });
}

export function relabel(cells, label) {
  if (!cells.length) return;
  state.undo.push(cells.map((cell) => ({ id: cell.id, version: cell.version + 1, label: cell.labelled_by ? cell.label : null })));
  update({ selected: new Set() });
  queue(cells, label);
}

/** An undo carries the version that this page made, so it cannot overwrite a colleague's later label. */
export function undo() {
  const step = state.undo.pop() ?? [];
  for (const label of new Set(step.map((cell) => cell.label))) {
    queue(step.filter((cell) => cell.label === label), label);
  }
  const undone = new Map(step.map((cell) => [cell.id, cell.version]));
  for (const cell of state.undo.flat().reverse()) {
    if (undone.get(cell.id) === cell.version + 1) cell.version += 2;
    undone.delete(cell.id);
  }
}

function queue(cells, label) {
  // crypto.randomUUID is missing from pages served without TLS.
  const edit = [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  state.edits.push({ edit, label, cells: cells.map(({ id, version }) => ({ id, version })) });
  update({ refusal: null });
  if (state.edits.length === 1) send();
}

async function send() {
  while (state.edits.length) {
    try {
      await request("POST", "labels/", state.edits[0]);
    } catch (failure) {
      if (failure.passing) {
        update({ failure });
        await pause(1500);
        continue;
      }
      // Later edits may count on this one's versions, so they would overwrite unseen work.
      const dropped = new Set(state.edits[0].cells.map((cell) => cell.id));
      const rest = state.edits.slice(1).filter((edit) => !edit.cells.some((cell) => dropped.has(cell.id)));
      update({ refusal: failure.message, undo: [], edits: [state.edits[0], ...rest] });
    }
    await load();
    state.edits.shift();
    update();
  }
}
