// The forms that sign, refer, correct, void and exclude. Each names the patient that it acts on.
import { reveal, unshown } from "./gallery.js";
import { alarms } from "./opinion.js";
import { act, close, state } from "./store.js";
import { Field, html, Modal, patientName, settings, some, useState } from "./ui.js";

function Form({ title, button, send, blocked, children }) {
  const [failure, setFailure] = useState();
  const [busy, setBusy] = useState(false);
  const submit = (event) => {
    event.preventDefault();
    setBusy(true);
    send(Object.fromEntries(new FormData(event.target))).then(close, setFailure).finally(() => setBusy(false));
  };
  return html`<${Modal} title=${title} close=${close}>
    <form class="stack" onSubmit=${submit}>
      <div><h1>${title}</h1><p><b>${patientName(state.patient)}</b> · ${state.patient.mrn} · ${state.smear.accession}</p></div>
      ${blocked || children}
      ${failure && !blocked && html`<p class="notice caution" role="alert">${failure.message}</p>`}
      <div class="row buttons"><button type="button" onClick=${close}>Cancel</button><button class="primary" disabled=${busy || blocked}>${button}</button></div>
    </form>
  <//>`;
}

const Reason = ({ label = "Reason" }) => html`<${Field} as="textarea" name="reason" label=${label} rows="3" maxlength="4000" required />`;
const Check = ({ children, ...attributes }) => html`<label class="check"><input type="checkbox" ...${attributes} />${children}</label>`;

function Verdict({ name, legend, outcomes }) {
  return html`<fieldset class="field"><legend>${legend}</legend>
    ${[["confirm", "Confirm"], ["overrule", "Overrule"]].map(([value, text]) => html`<label class="check">
      <input type="radio" name=${name} value=${value} aria-label="${text}: ${legend}" required />
      <span><b>${text}</b>${outcomes && html`<br /><span class="muted small">The report will say: ${outcomes[value]}.</span>`}</span>
    </label>`)}
  </fieldset>`;
}

function Sign({ dialog }) {
  const { smear, signing } = state;
  const [rest] = useState(unshown);
  const stale = dialog.revision !== smear.revision && smear.status !== "signed";
  const blocked = stale
    ? html`<p class="notice caution" role="alert">The smear has changed since you opened this. Look at it again before you sign.</p>`
    : rest.length > 0 && html`<div class="notice caution row">
        <span class="grow">${some(rest.length, "cell")} ${rest.length === 1 ? "has" : "have"} not been on your screen yet.</span>
        <button type="button" onClick=${() => reveal(rest[0], { select: false, block: "start" })}>Show them</button>
      </div>`;
  const reasons = signing.comment_on ?? [];
  const send = (values) => act("POST", "sign/", { ...values, revision: dialog.revision });
  return html`<${Form} title="Sign the report" button="Sign" send=${send} blocked=${blocked}>
    ${signing.conclusions?.confirm
      ? html`<${Verdict} name="flag_decision" legend=${smear.flags.message.split(":")[0]} outcomes=${signing.conclusions} />`
      : html`<p class="notice">${smear.flags.message}.</p>`}
    ${smear.flags.undecided > 0 && html`<p class="notice caution">Confirming leaves ${some(smear.flags.undecided, "possible blast")} unclassified, and the report says so. To overrule, decide each first.</p>`}
    ${alarms(state.opinion) && !smear.referred && html`<p class="notice caution">The second opinion differs: ${state.opinion.flags.message.split(":")[0]}. Refer the smear if you are in doubt.</p>`}
    ${smear.flags.apl && html`<${Verdict} name="apl_decision" legend="Exclude APL now" />`}
    <${Field} as="textarea" name="comment" label="Comment" rows="3" maxlength="4000" required=${reasons.length > 0}
      hint=${reasons.length ? `Needed, on ${reasons.join("; ")}. It prints on the report.` : "Optional. It prints on the report."} />
    <${Field} name="password" type="password" label="Password" autocomplete="off" required
      hint="You sign as ${settings.user.name}: reviewed and released. This cannot be undone." />
  <//>`;
}

function Refer() {
  return html`<${Form} title="Refer to a pathologist" button="Refer" send=${({ reason, apl }) => act("POST", "refer/", { reason, apl: Boolean(apl) })}>
    <${Reason} label="What should they look at?" />
    <${Check} name="apl">Raise the urgent flag “Exclude APL now”<//>
    <p class="muted small">From then on, only a pathologist can sign this smear.</p>
  <//>`;
}

function Order() {
  const [smear] = useState(state.smear);
  const [unusual, setUnusual] = useState(false);
  const send = (typed) => {
    const values = { ...typed, wbc: typed.wbc === "" ? null : Number(typed.wbc), wbc_corrected: Boolean(typed.wbc_corrected), wbc_confirmed: Boolean(typed.wbc_confirmed) };
    // Only what was changed here, so that a colleague's correction of the rest is kept.
    const changes = Object.fromEntries(Object.entries(values).filter(([name, value]) => value !== smear[name]));
    return act("PATCH", "", changes).catch((failure) => {
      if (failure.body.wbc_confirmed) setUnusual(true);
      throw failure;
    });
  };
  return html`<${Form} title="Edit the order" button="Save" send=${send}>
    <${Field} name="wbc" type="number" step="any" label="WBC (${settings.wbcUnit})" defaultValue=${smear.wbc ?? ""} />
    ${unusual && html`<${Check} name="wbc_confirmed">I have checked this WBC<//>`}
    <${Check} name="wbc_corrected" defaultChecked=${smear.wbc_corrected}>The WBC is already corrected for nucleated red cells<//>
    <${Field} as="select" name="priority" label="Priority">
      <option value="routine">Routine</option><option value="stat" defaultSelected=${smear.priority === "stat"}>STAT</option>
    <//>
    <${Field} name="requester" label="Requester" maxlength="200" defaultValue=${smear.requester} />
  <//>`;
}

function Void() {
  return html`<${Form} title="Void this smear" button="Void" send=${(values) => act("POST", "void/", values)}>
    <p>For a smear that should not have been registered, such as one under the wrong patient. It stays readable but gives no result, and its accession can be registered again.</p>
    <${Reason} />
  <//>`;
}

function Exclude({ dialog: { image } }) {
  return html`<${Form} title="Exclude this image" button="Exclude" send=${(values) => act("POST", `images/${image.id}/exclude/`, values)}>
    <p>The cells of ${image.name} leave the result for good. The file is kept, and so is any flag that it raised.</p>
    <${Reason} />
  <//>`;
}

export const FORMS = { sign: Sign, refer: Refer, order: Order, void: Void, exclude: Exclude };
