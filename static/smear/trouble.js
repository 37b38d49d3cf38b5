// What went wrong: the connection, an action, or an edit that met someone else's.
import { html, settings, some } from "../lib/ui.js";
import { cellName, cellsById, numberOf, observations } from "./current.js";
import { StrandedDrafts } from "./drafts.js";
import { Picture } from "./drawing.js";
import { insist } from "./edits.js";
import { anyUnstored } from "./kept.js";
import { LABELS } from "./labels.js";
import { drop, unsaved } from "./outbox.js";
import { isOpen, state, update } from "./store.js";

function Theirs({ edit: { body } }) {
  if (body.name) {
    const { value, version = 0 } = observations().get(body.name) ?? {};
    if (version === body.version) return null;
    const tally = body.name === "tally" && value && Object.entries(value).map(([code, count]) => `${LABELS[code].text} ${count}`).join(", ");
    return html`<p class="typed">It is now: ${tally || (settings.grades[value] ?? value ?? "not set")}.</p>`;
  }
  const changed = (body.cells ?? []).filter(({ id, version }) => cellsById().has(id) && cellsById().get(id).version !== version);
  return changed.length > 0 && html`<div class="row">${changed.slice(0, 4).map(({ id }) => cellsById().get(id)).map((cell) => html`
    <figure class="row theirs"><${Picture} cell=${cell} /><figcaption>Cell ${numberOf(cell)} is now<br /><b>${[cellName(cell), ...cell.marks.map((mark) => settings.marks[mark])].join(", ")}</b></figcaption></figure>`)}
    ${changed.length > 4 && `and ${changed.length - 4} more`}
  </div>`;
}

function Refused({ edit, more }) {
  const left = edit.body.cells?.filter(({ id }) => cellsById().has(id)).length;
  const possible = isOpen() && left !== 0;
  const again = edit.conflict ? "Apply mine" : left < edit.body.cells?.length ? `Apply it to the ${some(left, "cell")} left` : "Try again";
  return html`<div class="notice caution stack" role="alert">
    <p class="typed"><b>Your edit “${edit.text}” was not applied.</b> ${edit.refusal}${more > 0 && ` (${more} more after this.)`}</p>
    ${possible && html`<${Theirs} edit=${edit} />`}
    <div class="row">
      ${possible && html`<button onClick=${() => insist(edit)}>${again}</button>`}
      <button onClick=${() => drop(edit)}>${possible && edit.conflict ? "Keep theirs" : "Dismiss"}</button>
    </div>
  </div>`;
}

export function Trouble() {
  const { failure, refusal, refused } = state;
  const waiting = unsaved().length;
  const keeper = anyUnstored() ? "Keep it open, since this browser's storage is full or blocked" : "This browser keeps your work";
  return html`<div class="trouble stack">
    ${failure && html`<p class="notice caution" role="alert">
      <b>${failure.message}</b> This page may be out of date.${waiting > 0 && ` ${keeper}: ${some(waiting, "edit")} will be sent again.`}
      ${failure.status === 401 && html` <a href=${`/sign-in/?next=${location.pathname}`} target=${anyUnstored() ? "_blank" : null}>Sign in again</a>`}
    </p>`}
    ${refusal && html`<div class="notice caution row" role="alert"><b class="grow">${refusal}</b><button onClick=${() => update({ refusal: null })}>Dismiss</button></div>`}
    ${state.smear && refused.length > 0 && html`<${Refused} edit=${refused[0]} more=${refused.length - 1} />`}
    ${state.smear && html`<${StrandedDrafts} />`}
  </div>`;
}
