// The page's one store. The server computes every result; this only holds what it said.
import { leave, request } from "../lib/api.js";
import { pause, settings } from "../lib/ui.js";
import { keepPreferences, preferences } from "./kept.js";

export const state = {
  // From the server: smear, patient, images, cells, repeats, observations, earlier, uploads, notices, model, opinion,
  // signing, others, stamp, stalled.
  failure: null, // why the last poll failed
  refusal: null, // why the last action was refused
  edits: [], // those that the server's state does not show yet
  refused: [], // edits that were not applied, until their author has settled them
  everSaved: false,
  undo: [],
  redo: [],
  files: [],
  asSelected: false, // whether the files that are added next show selected cells
  findings: null, // the stamp at which the cells' places and outlines last may have changed
  rings: {}, // by cell, once they are needed
  selected: new Set(),
  cursor: null, // the cell that the keys move from
  alike: null, // while cells like one are selected: that cell, the others in order, and how many are taken
  typed: "", // the start of a cell's number
  picking: false, // whether a tap adds to the selection
  tab: "cells",
  compared: {},
  field: null, // the image in the viewer
  dialog: null,
  said: "", // what the last key or edit did
  disputedOnly: false,
  brightness: 1,
  outlines: false,
  tile: 102,
  keys: true,
  ...preferences(),
};

export const TILE = { min: 78, max: 318, step: 12 }; // a picture's size on the screen

let draw;
let scheduled = false;
let active = true; // whether the person has done anything since the last poll

export function update(changes = {}) {
  Object.assign(state, changes);
  if (scheduled) return;
  scheduled = true;
  queueMicrotask(drawNow);
}

/** For whatever has to measure the page as the state now has it. */
export function drawNow() {
  if (!scheduled) return;
  scheduled = false;
  draw();
}

let silence;

export function say(said) {
  clearTimeout(silence);
  silence = setTimeout(() => update({ said: "" }), 5000);
  update({ said });
}

let soon;

/** For changes that come in bursts and can wait a moment. */
export function redrawSoon() {
  soon ??= setTimeout(() => update(void (soon = null)), 60);
}

export function prefer(changes) {
  keepPreferences(changes);
  update(changes);
}

export const isOpen = () => (state.smear.status === "amending" ? state.signing.may_amend : settings.open.includes(state.smear.status));
export const takesImages = () => isOpen() && state.smear.status !== "amending";
export const isSending = (entry) => entry.state === "waiting" || entry.state === "sending";
export const open = (dialog) => update({ dialog });
export const close = () => update({ dialog: null });

export async function load() {
  const background = !active;
  active = false;
  try {
    take(await request("GET", `review/?stamp=${encodeURIComponent(state.stamp ?? "")}`, null, { background }));
  } catch (failure) {
    update({ failure });
  }
}

function take({ edited, ...fresh }) {
  if (!fresh.smear) {
    const { stalled, others } = fresh;
    if (state.failure || stalled !== state.stalled || `${others}` !== `${state.others}`) update({ stalled, others, failure: null });
    return;
  }
  if (fresh.smear.revision < state.smear?.revision) return; // overtaken by a later answer
  if (edited) {
    const [ids, known] = [new Set(edited), new Set(state.cells.map((cell) => cell.id))];
    if (fresh.cells.some((cell) => !known.has(cell.id))) fresh.findings = fresh.stamp;
    fresh.cells = [...state.cells.filter((cell) => !ids.has(cell.id)), ...fresh.cells].sort((a, b) => a.id - b.id);
  } else {
    fresh.findings = fresh.stamp;
  }
  update({ ...fresh, failure: null, edits: state.edits.filter((edit) => !(edit.savedAt <= fresh.smear.revision)) });
}

/** Calls an action, then shows its result. */
export async function act(method, path, body) {
  try {
    return await request(method, path, body);
  } finally {
    await load();
  }
}

export const attempt = (...call) => act(...call).catch((failure) => update({ refusal: failure.message }));

export async function start(drawPage) {
  draw = drawPage;
  draw();
  for (const type of ["keydown", "pointerdown", "wheel"]) addEventListener(type, () => (active = true), { passive: true });
  addEventListener("pagehide", () => leave("review/"));
  for (let waited = Infinity; ; waited += 250) {
    const busy = state.smear && !state.failure && (state.smear.status === "analysing" || state.opinion?.status === "running" || state.files.some(isSending));
    if (waited >= (busy && state.images.length < 500 ? 250 : state.others?.length ? 1000 : 2000)) {
      await load();
      waited = 0;
    }
    await pause(250);
  }
}
