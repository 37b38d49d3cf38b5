// The page's one store. The server computes every result; this only holds what it said.
import { request } from "./api.js";
import { pause, settings } from "./ui.js";

export const state = {
  // From the server: smear, patient, images, cells, uploads, notices, model, opinion, signing, stamp, stalled.
  failure: null, // why the last poll failed
  refusal: null, // why the last action was refused
  edits: [], // relabellings that are not saved yet
  refused: [], // edits that were not applied, until their author has settled them
  undo: [],
  files: [],
  selected: new Set(),
  shown: new Set(), // cells that have been on the screen
  tab: "cells",
  dialog: null,
  disputedOnly: false,
  outlines: false,
  tile: 108,
};

let draw;
let scheduled = false;

export function update(changes = {}) {
  Object.assign(state, changes);
  if (scheduled) return;
  scheduled = true;
  queueMicrotask(() => {
    scheduled = false;
    draw();
  });
}

export const isOpen = () => settings.open.includes(state.smear.status);
export const isSending = (entry) => entry.state === "waiting" || entry.state === "sending";
export const open = (dialog) => update({ dialog });
export const close = () => update({ dialog: null });

export async function load() {
  try {
    const fresh = await request("GET", `review/?stamp=${encodeURIComponent(state.stamp ?? "")}`);
    if (fresh.smear && fresh.smear.revision < state.smear?.revision) return; // overtaken by a later answer
    if (fresh.smear || state.failure || fresh.stalled !== state.stalled) update({ ...fresh, failure: null });
  } catch (failure) {
    update({ failure });
  }
}

/** Calls an action, then shows its result. */
export async function act(method, path, body) {
  try {
    await request(method, path, body);
  } finally {
    await load();
  }
}

export const attempt = (...call) => act(...call).catch((failure) => update({ refusal: failure.message }));

export async function start(drawPage) {
  draw = drawPage;
  draw();
  for (let waited = Infinity; ; waited += 250) {
    const busy = state.smear && !state.failure && (state.smear.status === "analysing" || state.opinion?.status === "running" || state.files.some(isSending));
    if (waited >= (busy && state.images.length < 500 ? 250 : 2000)) {
      await load();
      waited = 0;
    }
    await pause(250);
  }
}
