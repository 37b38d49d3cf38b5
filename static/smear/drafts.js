// Work that was begun in a dialog, and is no part of the smear yet.
import { html, some } from "../lib/ui.js";
import { forget, keep, kept } from "./kept.js";
import { isOpen, state, update } from "./store.js";

const DRAFTS = {
  comment: (text) => `the comment “${text}”`,
  signing: (text) => `the signing comment “${text}”`,
  tally: ({ presses }) => `a manual count of ${some(presses.length, "cell")}`,
};
const described = (names) => names.filter(kept).map((name) => DRAFTS[name](kept(name))).join("; ");

/** The attributes of a text area whose text outlasts its dialog. */
export const drafted = (name, otherwise = "") => ({
  defaultValue: kept(name) ?? otherwise,
  onInput: ({ target }) => (target.value.trim() ? keep(name, target.value) : forget(name)),
});

export function LeftOutDrafts() {
  const drafts = described(["comment", "tally"]);
  return drafts && html`<p class="notice caution typed"><b>Begun but not added, so not on the report:</b> ${drafts}.</p>`;
}

export function StrandedDrafts() {
  const drafts = !isOpen() && !state.dialog && described(Object.keys(DRAFTS));
  return drafts && html`<div class="notice caution row" role="alert">
    <p class="grow typed"><b>This smear was closed without your unfinished work:</b> ${drafts}.</p>
    <button onClick=${() => update(Object.keys(DRAFTS).forEach(forget))}>Throw it away</button>
  </div>`;
}
