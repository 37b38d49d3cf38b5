// The edits that a reviewer makes, and undoing them.
import { settings, some } from "../lib/ui.js";
import { cellName, cellsById, numberOf, observations } from "./current.js";
import { LABELS } from "./labels.js";
import { drop, queue } from "./outbox.js";
import { bringIntoView, select } from "./selection.js";
import { say, state, update } from "./store.js";

const SAME_PLACE = 3; // µm

const seen = (cells) => cells.map(({ id, version }) => ({ id, version }));

// A facet is one thing about a cell that can be set: its label, or one of its marks.
const LABEL = {
  read: (cell) => (cell.labelled_by ? cell.label : null),
  write: (cells, label) => queue("labels/", { cells: seen(cells), label }, `${some(cells.length, "cell")}: ${label ? LABELS[label].text : "the machine's label"}`),
};
const markFacet = (mark) => ({
  read: (cell) => cell.marks.includes(mark),
  write: (cells, on) => queue("marks/", { cells: seen(cells), mark, on }, `${some(cells.length, "cell")}: ${settings.marks[mark]}${on ? "" : " off"}`),
});

const remember = (step) => update({ undo: [...state.undo, step], redo: [] });

function set(facet, cells, value) {
  remember({ facet, changes: cells.map((cell) => ({ id: cell.id, before: facet.read(cell), after: value })) });
  facet.write(cells, value);
}

export const naming = (cells) => (cells.length === 1 ? `Cell ${numberOf(cells[0])}` : some(cells.length, "cell"));

export function relabel(cells, label) {
  set(LABEL, cells, label);
  say(`${naming(cells)}: ${[...new Set(cells.map(cellName))].join(", ")} → ${LABELS[label].text}`);
}

export const toggleMark = (cells, mark) => set(markFacet(mark), cells, !cells.every((cell) => cell.marks.includes(mark)));

export function addCell(image, [x, y], onAdded) {
  const path = `images/${image.id}/cells/`;
  const isHere = (edit) => edit.path === path && Math.hypot(edit.body.x - x, edit.body.y - y) * image.calibration.microns_per_pixel < SAME_PLACE;
  if (state.edits.some(isHere)) return; // a double click
  queue(path, { x, y }, "Add a cell", ({ cell: id }) => {
    const cell = cellsById().get(id);
    if (!cell) return;
    remember({ facet: LABEL, changes: [{ id, before: "artefact", after: LABEL.read(cell) }] });
    onAdded(cell);
  });
}

const versionOf = (name) => observations().get(name)?.version ?? 0;

/** `version` is the one that the person saw, where that may be older than the present one. */
export const observe = (name, value, text, version = versionOf(name)) => queue("observations/", { name, value, version }, text);

/** Takes the last step off one list and puts it on the other. A cell that has changed since is never overwritten. */
function replay(list, other, from, to) {
  const step = state[list].at(-1);
  if (!step) return;
  const cells = cellsById();
  update({ [list]: state[list].slice(0, -1) });
  if (step.changes.some((change) => !cells.has(change.id) || step.facet.read(cells.get(change.id)) !== change[from])) {
    return update({ refusal: `That step was skipped, because ${step.changes.length === 1 ? "its cell has" : "its cells have"} changed since.` });
  }
  for (const [value, changes] of Map.groupBy(step.changes, (change) => change[to])) step.facet.write(changes.map(({ id }) => cells.get(id)), value);
  update({ [other]: [...state[other], step] });
  select([]);
  const changed = step.changes.map(({ id }) => cellsById().get(id));
  say(`${list === "undo" ? "Undone" : "Redone"}. ${naming(changed)}: ${[...new Set(changed.map(cellName))].join(", ")}`);
  bringIntoView(changed[0].id, { focus: false });
}

export const undo = () => replay("undo", "redo", "after", "before");
export const redo = () => replay("redo", "undo", "before", "after");

/** Sends a refused edit again, over what is there now, for those of its cells that are left. */
export function insist(edit) {
  const cells = edit.body.cells?.map(({ id }) => cellsById().get(id)).filter(Boolean);
  select([]);
  queue(edit.path, { ...edit.body, ...(cells && { cells: seen(cells) }), ...(edit.body.name && { version: versionOf(edit.body.name) }) }, edit.text);
  drop(edit);
}
