// A smear under the wrong patient, and a patient whose details are wrong.
import { request } from "../lib/api.js";
import { day, Field, html, patientName, settings, useRef, useState } from "../lib/ui.js";
import { Check, Form, Reason } from "./form.js";
import { act, state } from "./store.js";

const PATIENTS = "/patients/";
const SEXES = { F: "Female", M: "Male", U: "Unknown" };

/** What `find` makes of a field's text, and the field's handler. The field is invalid until something is found. */
export function useLookup(find, demand) {
  const [answer, setAnswer] = useState({});
  const asked = useRef();
  const look = async ({ target }) => {
    const text = (asked.current = target.value.trim());
    setAnswer({});
    target.setCustomValidity(demand);
    if (!text) return;
    const answer = await find(text).then((found) => ({ found }), (failure) => ({ failure }));
    if (asked.current !== text) return;
    if (answer.found) target.setCustomValidity("");
    setAnswer(answer);
  };
  return [answer, look];
}

/** Has a patient's name and date of birth checked against the slide. */
export const Whose = ({ patient, ...box }) => html`<div class="notice"><${Check} required ...${box}>
  <span>The slide is that of <b>${patientName(patient)}</b>, born ${patient.birth_date ? day(patient.birth_date) : "on an unknown day"}, sex ${patient.sex}</span>
<//></div>`;

async function findPatient(mrn) {
  const patient = await request("POST", `${PATIENTS}lookup/`, { mrn });
  if (patient.id === state.patient.id) throw new Error("The smear is already under this patient.");
  return patient;
}

/** Finds a patient by record number. It fills the field `patient`. */
export function RightPatient() {
  const [{ found, failure }, look] = useLookup(findPatient, "Enter the record number of another registered patient.");
  return html`<${Field} name="right" label="The right patient's record number" maxlength="64" autocomplete="off" required onInput=${look} />
    <div role="status">
      ${failure && html`<p class="muted">${failure.message} ${failure.status === 404 && html`<a href=${settings.patients} target="_blank">Register them in a new tab</a>, then type it again.`}</p>`}
      ${found && html`<${Whose} key=${found.id} name="patient" value=${found.id} patient=${found} />`}
    </div>`;
}

function Move() {
  return html`<${Form} title="Move to another patient" button="Move" send=${({ patient, reason }) => act("POST", "move/", { patient, reason })}>
    <p>The order, images, labels and flags go with the smear. Check afterwards that the WBC and the ward are this patient's too.</p>
    <${RightPatient} />
    <${Reason} />
  <//>`;
}

function Correct() {
  const [patient] = useState(state.patient);
  const send = (typed) => {
    const values = { ...typed, birth_date: typed.birth_date || null, birth_estimated: Boolean(typed.birth_estimated) };
    // Only what was changed here, so that a colleague's correction of the rest is kept.
    return act("POST", `${PATIENTS}${patient.id}/correct/`, Object.fromEntries(Object.entries(values).filter(([name, value]) => value !== patient[name])));
  };
  const text = (name, label, options) => html`<${Field} name=${name} label=${label} defaultValue=${patient[name] ?? ""} autocomplete="off" ...${options} />`;
  return html`<${Form} title="Correct the patient's details" button="Correct" send=${send}>
    <p class="notice">This changes the person on all their smears, but no report that is already signed. If the slide is somebody else's, use <b>Wrong patient</b> instead.</p>
    <div class="form-grid">
      ${text("family_name", "Family name", { maxlength: 100, required: true })}
      ${text("given_name", "Given name", { maxlength: 100 })}
      ${text("mrn", "Record number", { maxlength: 64, required: true })}
      <${Field} as="select" name="sex" label="Sex">${Object.entries(SEXES).map(([code, name]) => html`<option value=${code} defaultSelected=${code === patient.sex}>${name}</option>`)}<//>
      ${text("birth_date", "Date of birth", { type: "date", max: "9999-12-31" })}
      <${Check} name="birth_estimated" defaultChecked=${patient.birth_estimated}>That date is an estimate<//>
    </div>
    <${Reason} />
  <//>`;
}

export const IDENTITY_DIALOGS = { move: Move, correct: Correct };
