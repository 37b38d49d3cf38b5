// Red-cell and platelet grades, and the comments.
import { Field, html, Modal, newId, settings } from "../lib/ui.js";
import { observations, observed } from "./current.js";
import { drafted } from "./drafts.js";
import { observe } from "./edits.js";
import { Form, Heading, Phrases } from "./form.js";
import { forget, kept } from "./kept.js";
import { close, isOpen, open, state } from "./store.js";

const GRADED = Object.entries(settings.graded);
const grade = (name, value) => observe(name, value, `${settings.graded[name]}: ${settings.grades[value] ?? "not assessed"}`);

export function Grading() {
  const rest = GRADED.filter(([name]) => observed(name) === null);
  return html`<${Modal} title="Red cells and platelets" close=${close} class="grading"><div class="stack">
    <${Heading} title="Red cells and platelets" />
    ${GRADED.map(([name, title]) => html`<div class="grade" role="radiogroup" aria-label=${title}><b>${title}</b>
      ${[[null, "not assessed"], ...Object.entries(settings.grades)].map(([value, text]) => html`<label class="check">
        <input type="radio" name=${name} checked=${observed(name) === value} onChange=${() => grade(name, value)} />${text}
      </label>`)}
    </div>`)}
    <div class="row buttons">
      <span class="muted small grow">Each choice is saved at once.</span>
      <button disabled=${!rest.length} onClick=${() => rest.forEach(([name]) => grade(name, "none"))}>The rest: none seen</button>
      <button class="primary" onClick=${close}>Done</button>
    </div>
  </div><//>`;
}

export function Comment() {
  const send = async ({ text }) => {
    if (!text.trim()) throw new Error("Type a comment, or choose a phrase.");
    observe(`comment.${newId()}`, text, `Comment: ${text}`);
    forget("comment");
  };
  return html`<${Form} title="Add a comment" button="Add" send=${send}>
    <${Field} as="textarea" name="text" label="Comment" rows="4" maxlength="4000" required autofocus ...${drafted("comment")} hint="It prints on the report." />
    <${Phrases} to="text" open />
  <//>`;
}

export function Morphology() {
  const comments = [...observations().values()].filter(({ name, value }) => name.startsWith("comment.") && value);
  const found = GRADED.filter(([name]) => ![null, "none"].includes(observed(name))).map(([name, title]) => `${title} ${observed(name)}`);
  const count = (value) => GRADED.filter(([name]) => observed(name) === value).length;
  const rest = [count("none") > 0 && `${count("none")} none seen`, count(null) > 0 && (count(null) < GRADED.length ? `${count(null)} not assessed` : "Not assessed")];
  return html`<section class="card stack" aria-label="Morphology and comments">
    <div class="row">
      <div class="grow"><h2>Red cells and platelets</h2><p><b>${found.join(", ")}</b> <span class="muted">${rest.filter(Boolean).join(", ")}</span></p></div>
      ${isOpen() && html`<button aria-keyshortcuts="g" onClick=${() => open({ kind: "grading" })}>Grade…</button>`}
    </div>
    ${(isOpen() || comments.length > 0) && html`<div class="row">
      <h2 class="grow">Comments ${isOpen() && kept("comment") && !state.dialog && html`<span class="chip caution">A draft is not added yet</span>`}</h2>
      ${isOpen() && html`<button aria-keyshortcuts="c" onClick=${() => open({ kind: "comment" })}>Comment…</button>`}
    </div>`}
    ${comments.map(({ name, value, by }) => html`<div key=${name} class="row comment">
      <p class="grow typed">${value} <span class="muted small">${by}</span></p>
      ${isOpen() && html`<button class="quiet" aria-label="Remove the comment: ${value}" onClick=${() => observe(name, null, "Remove a comment")}>Remove</button>`}
    </div>`)}
  </section>`;
}
