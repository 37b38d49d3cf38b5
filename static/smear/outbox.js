// Edits on their way. Each stays in the browser's storage until the server has applied it or its author drops it.
import { request } from "../lib/api.js";
import { newId, pause } from "../lib/ui.js";
import { allKept, forget, keep } from "./kept.js";
import { load, say, state, update } from "./store.js";

const MOST_ERRORS = 3;
let sending = false;
let last = 0;

export const unsaved = () => state.edits.filter((edit) => !edit.savedAt);

/** The smear's revision once this page's edits are in, if nobody else changes it. */
export const comingRevision = () => state.smear.revision + state.edits.length;

/** `text` says what the edit does. `onSaved` gets the server's answer, once the page shows it. */
export function queue(path, body, text, onSaved) {
  last = Math.max(last + 1, Date.now());
  const edit = { path, text, body: { ...body, edit: newId() }, onSaved };
  edit.name = `edit ${last} ${edit.body.edit}`;
  update({ edits: [...state.edits, edit], refusal: null });
  say(text);
  send();
  keep(edit.name, edit);
}

/** Takes up what an earlier visit left. Sending an edit twice is harmless. */
export function resume() {
  const left = allKept("edit ");
  update({ edits: left.filter((edit) => !edit.refusal), refused: left.filter((edit) => edit.refusal) });
  send();
}

export function drop(edit) {
  forget(edit.name);
  update({ refused: state.refused.filter((each) => each !== edit) });
}

async function send() {
  if (sending) return;
  sending = true;
  for (let edit; ([edit] = unsaved()).length; ) {
    try {
      const answer = await request("POST", edit.path, edit.body);
      forget(edit.name);
      edit.savedAt = answer.revision;
      update({ everSaved: true, edits: state.edits.filter((each) => !(each.savedAt <= state.smear?.revision)) });
      if (edit.onSaved || !unsaved().length) load().then(() => edit.onSaved?.(answer));
    } catch (failure) {
      // An edit that a working portal keeps failing on must not hold up those behind it for ever.
      if (failure.status === 500) edit.errors = (edit.errors ?? 0) + 1;
      const stuck = failure.status === 500 && edit.errors >= MOST_ERRORS;
      if (stuck || !failure.passing) await load();
      if (!failure.passing || (stuck && !state.failure)) {
        refuse(edit, failure);
      } else {
        update({ failure });
        await pause(1500);
      }
    }
  }
  sending = false;
}

const subjects = ({ body }) => body.cells?.map((cell) => cell.id) ?? [body.name ?? body.edit];

/** Later edits of the same things count on this one's versions, so they would overwrite work that nobody saw. */
function refuse(edit, failure) {
  const [tainted, refused] = [new Set(subjects(edit)), []];
  for (const each of unsaved()) {
    if (!subjects(each).some((subject) => tainted.has(subject))) continue;
    for (const subject of subjects(each)) tainted.add(subject);
    each.refusal = each === edit ? failure.message : "It followed an edit that was not applied.";
    each.conflict = Boolean(failure.body.changed_by);
    keep(each.name, each);
    refused.push(each);
  }
  update({ edits: state.edits.filter((each) => !each.refusal), refused: [...state.refused, ...refused], said: "" });
}

/** Resolves once the page shows the server's answer to every edit. */
export async function settled() {
  while (state.edits.length && !state.failure) await pause(10);
}
