// A form in a dialog. It names the patient that it acts on.
import { Field, html, Modal, patientName, settings, useState } from "../lib/ui.js";
import { close, state } from "./store.js";

export const Heading = ({ title }) => html`<div><h1>${title}</h1><p><b>${patientName(state.patient)}</b> · ${state.patient.mrn} · ${state.smear.accession}</p></div>`;

/** `also` is a second button that submits; `send` gets the one that was pressed. */
export function Form({ title, button, also, send, blocked, children, ...attributes }) {
  const [failure, setFailure] = useState();
  const [busy, setBusy] = useState(false);
  const submit = (event) => {
    event.preventDefault();
    setBusy(true);
    send(Object.fromEntries(new FormData(event.target)), event.submitter?.name).then(close, setFailure).finally(() => setBusy(false));
  };
  // Shift+Enter presses the second button, and Ctrl+Enter submits from a text area.
  const onKeyDown = (event) => {
    const form = event.currentTarget;
    const second = event.shiftKey && !event.target.matches("textarea") && form.elements.also;
    if (event.key !== "Enter" || !(second || event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    (second || form.querySelector(".buttons .primary")).click();
  };
  return html`<${Modal} title=${title} close=${close} ...${attributes}>
    <form class="stack" onSubmit=${submit} onKeyDown=${onKeyDown}>
      <${Heading} title=${title} />
      ${blocked ? html`<div tabindex="-1" autofocus>${blocked}</div>` : children}
      ${failure && !blocked && html`<p class="notice caution" role="alert">${failure.message}</p>`}
      <div class="row buttons">
        <button type="button" onClick=${close}>Cancel</button>
        <button class="primary" disabled=${busy || blocked}>${button}</button>
        ${also && html`<button name="also" disabled=${busy || blocked}>${also}</button>`}
      </div>
    </form>
  <//>`;
}

export const Reason = ({ label = "Reason" }) => html`<${Field} as="textarea" name="reason" label=${label} rows="3" maxlength="4000" required />`;
export const Check = ({ children, ...attributes }) => html`<label class="check"><input type="checkbox" ...${attributes} />${children}</label>`;

/** Adds one of the site's stock phrases to the text area called `to`. */
export function Phrases({ to, open }) {
  const add = ({ target }) => {
    const text = target.form.elements[to];
    text.value = [text.value.trim(), target.textContent].filter(Boolean).join(" ");
    text.dispatchEvent(new Event("input"));
  };
  return settings.phrases.length > 0 && html`<details class="phrases" open=${open}><summary>Stock phrases</summary>
    ${settings.phrases.map((phrase) => html`<button type="button" class="quiet" onClick=${add}>${phrase}</button>`)}
  </details>`;
}
