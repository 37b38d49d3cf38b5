// The smear's calls: what has to be phoned, and what was.
import { Field, html, minute, newId, patientName, useEffect, useState } from "../lib/ui.js";
import { Form, Reason } from "./form.js";
import { act, open, state } from "./store.js";

const OUTCOMES = { read_back: "Reached, and read back", reached: "Reached, but not read back", missed: "Not reached" };

const contact = ({ requester, ward, telephone }) => [requester, ward, telephone].filter(Boolean).join(" · ");

/** What `CallFields` holds, as the API takes it. */
export const said = ({ recipient, outcome }) => ({ recipient, reached: outcome !== "missed", read_back: outcome === "read_back" });

export function CallFields({ calls, own = true }) {
  return html`<fieldset class="stack phoning">
    <legend>Phone: ${calls.map((call) => call.about).join("; ")}</legend>
    <${Field} name="recipient" label="Whom you phoned, or tried to" maxlength="200" autocomplete="off" required hint=${own && contact(state.smear)} />
    <div class="field">${Object.entries(OUTCOMES).map(([value, text]) => html`<label class="check"><input type="radio" name="outcome" value=${value} required />${text}</label>`)}</div>
  </fieldset>`;
}

function Phone({ dialog: { calls } }) {
  const [id] = useState(newId);
  const { patient } = calls[0];
  const own = patient.id === state.patient.id;
  const send = ({ at, note, ...typed }) => act("POST", "calls/attempts/", { id, ...said(typed), note, at: at || undefined, calls: calls.map((call) => call.id) });
  return html`<${Form} title="Record a call" button="Record" send=${send}>
    ${!own && html`<p class="notice caution">This call is about ${patientName(patient)} (${patient.mrn}), whom the smear was under before.</p>`}
    <${CallFields} calls=${calls} own=${own} />
    <${Field} name="at" type="datetime-local" max="9999-12-31T23:59" label="When, if not just now" />
    <${Field} name="note" label="Note" maxlength="1000" autocomplete="off" />
    <p class="muted small">The call stays open until somebody has read back the patient and the result.</p>
  <//>`;
}

function CloseCall({ dialog: { call } }) {
  return html`<${Form} title="Close this call" button="Close the call" send=${(values) => act("POST", `calls/${call.id}/close/`, values)}>
    <p><b>${call.about}.</b> ${call.closable === "withdrawn" ? "The smear no longer shows this." : "Nobody has read this back, and nobody will be reminded of it again."}</p>
    <${Reason} />
  <//>`;
}

function Waiting({ calls }) {
  const { patient } = calls[0];
  return html`${calls.map((call) => html`<div class="row">
      <b class="grow">${call.about}</b>
      ${call.closable && html`<button class="quiet" aria-label="Close the call: ${call.about}" onClick=${() => open({ kind: "closeCall", call })}>Close…</button>`}
    </div>`)}
    <div class="row">
      <span class="grow muted small">${patient.id === state.patient.id ? contact(state.smear) : `For ${patientName(patient)}, ${patient.mrn}`}</span>
      <button onClick=${() => open({ kind: "phone", calls })}>Record a call…</button>
    </div>`;
}

function Log({ calls, attempts }) {
  const outcome = (attempt) => OUTCOMES[attempt.read_back ? "read_back" : attempt.reached ? "reached" : "missed"];
  return html`<ul class="log small">
    ${attempts.map((each) => html`<li>${minute(each.at)}: ${each.caller} to ${each.recipient}. <b>${outcome(each)}.</b> <span class="muted">${each.about}.</span> ${each.note}</li>`)}
    ${calls.filter((call) => call.note).map((call) => html`<li class="muted">${call.about}. ${call.closure}: ${call.note}</li>`)}
  </ul>`;
}

export function Calls() {
  const { calls, attempts } = state.signing;
  const waiting = calls.filter((call) => !call.closure);
  useEffect(() => void dispatchEvent(new Event("calls-changed")), [waiting.map((call) => call.id + call.acknowledged_by).join()]);
  if (!calls.length && !attempts.length) return null;
  if (!waiting.length) return html`<section class="card" aria-label="Calls"><details><summary>Calls: all closed</summary><${Log} calls=${calls} attempts=${attempts} /></details></section>`;
  return html`<section class="card stack to-phone" aria-label="Calls">
    <h2>To be phoned</h2>
    ${Object.values(Object.groupBy(waiting, (call) => call.patient.id)).map((group) => html`<${Waiting} calls=${group} />`)}
    <${Log} calls=${calls} attempts=${attempts} />
  </section>`;
}

export const CALL_DIALOGS = { phone: Phone, closeCall: CloseCall };
