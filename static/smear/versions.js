// A report's versions, and the forms that amend and retract one.
import { request } from "../lib/api.js";
import { Field, html, minute, sentence, settings } from "../lib/ui.js";
import { Form, Reason } from "./form.js";
import { RightPatient } from "./identity.js";
import { act, load, state, update } from "./store.js";

export const smearAddress = (id) => `../${id}/`;

export function Password({ meaning, ...attributes }) {
  return html`<${Field} name="password" type="password" label="Password" autocomplete="off" required ...${attributes}
    hint="As ${settings.user.name}, you sign that the report is ${meaning}." />`;
}

export function Versions() {
  return html`<ul class="log small" aria-label="Versions of the report">${state.signing.versions.toReversed().map(({ version, status, signature, reason }) => html`<li>
    <a href="${settings.report}${version}/">${sentence(status)}, version ${version}</a>${" "}
    <span class="muted">· ${signature.name}, ${minute(signature.at)}${reason && html`: <span class="typed">${reason}</span>`}</span>
  </li>`)}</ul>`;
}

function Amend() {
  return html`<${Form} title="Amend the report" button="Begin" send=${(values) => act("POST", "amend/", values)}>
    <p>Labels, findings and the order can then be corrected. The signed report stands until you sign the new version.</p>
    <${Reason} label="Reason, which prints on the report" />
  <//>`;
}

function Abandon() {
  const send = (values) => act("POST", "amend/abandon/", values).then(() => update({ undo: [] }));
  return html`<${Form} title="Abandon the amendment" button="Abandon" send=${send}>
    <p>Every change since the amendment began is undone, and the signed report stays as it is.</p>
    <${Reason} />
  <//>`;
}

function Retract({ dialog }) {
  const send = (values) => act("POST", "retract/", { ...values, revision: dialog.revision });
  return html`<${Form} title="Retract the report" button="Retract" send=${send}>
    <p>${state.smear.preliminary ? "The preliminary report is withdrawn, and the smear stays open." : "The smear then has no result, and leaves trends and cohorts."} A call is opened, to tell whoever has the report.</p>
    <${Reason} label="Reason, which prints on the retraction" />
    <${Password} meaning="retracted. This cannot be undone" />
  <//>`;
}

function Refile({ dialog }) {
  const send = async ({ right, collected_at, ...values }) => {
    const retracted = await request("POST", "retract/", { ...values, collected_at: collected_at || undefined, revision: dialog.revision }).finally(load);
    location.assign(smearAddress(retracted.refiled_as));
  };
  return html`<${Form} title="Retract, and refile under the right patient" button="Retract and refile" send=${send}>
    <p>The images, labels and flags become a new smear, for which you enter the WBC again. A call is opened, to tell whoever has the report.</p>
    <${RightPatient} />
    <div class="form-grid">
      <${Field} name="accession" label="Its accession" maxlength="64" defaultValue=${state.smear.accession} autocomplete="off" required />
      <${Field} name="collected_at" type="datetime-local" max="9999-12-31T23:59" label="Collected, if at another time" />
    </div>
    <${Reason} label="Reason, which prints on the retraction: do not name the other patient" />
    <${Password} meaning="retracted. This cannot be undone" />
  <//>`;
}

export const VERSION_DIALOGS = { amend: Amend, abandon: Abandon, retract: Retract, refile: Refile };
