// Signing, and the card that starts it.
import { Form, Phrases } from "./form.js";
import { reveal, unshown } from "./gallery.js";
import { alarms, AskOpinion } from "./opinion.js";
import { act, isOpen, isSending, open, state, update } from "./store.js";
import { Field, html, settings, some, useState } from "./ui.js";

function whyNotSign() {
  if (state.signing.refusal) return state.signing.refusal;
  if (state.files.some(isSending)) return "Files are still being sent.";
  if (state.refused.length) return "Settle the edits that were not applied first.";
  return state.smear.differential.smudges?.counted === null && "Choose first how the smudge cells count.";
}

export function startSigning() {
  const refusal = whyNotSign();
  if (refusal) update({ refusal });
  else open({ kind: "sign", revision: state.smear.revision });
}

function Verdict({ name, legend, outcomes }) {
  return html`<fieldset class="field"><legend>${legend}</legend>
    ${[["confirm", "Confirm"], ["overrule", "Overrule"]].map(([value, text]) => html`<label class="check">
      <input type="radio" name=${name} value=${value} aria-label="${text}: ${legend}" required />
      <span><b>${text}</b>${outcomes && html`<br /><span class="muted small">The report will say: ${outcomes[value]}.</span>`}</span>
    </label>`)}
  </fieldset>`;
}

export function Sign({ dialog }) {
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
  const send = async (values, pressed) => {
    await act("POST", "sign/", { ...values, revision: dialog.revision });
    if (pressed === "also") location.assign(settings.next);
  };
  return html`<${Form} title="Sign the report" button="Sign" also="Sign and next" send=${send} blocked=${blocked}>
    ${signing.conclusions?.confirm
      ? html`<${Verdict} name="flag_decision" legend=${smear.flags.message.split(":")[0]} outcomes=${signing.conclusions} />`
      : html`<p class="notice">${smear.flags.message}.</p>`}
    ${smear.flags.undecided > 0 && html`<p class="notice caution">Confirming leaves ${some(smear.flags.undecided, "possible blast")} unclassified, and the report says so. To overrule, decide each first.</p>`}
    ${alarms(state.opinion) && !smear.referred && html`<p class="notice caution">The second opinion differs: ${state.opinion.flags.message.split(":")[0]}. Refer the smear if you are in doubt.</p>`}
    ${smear.flags.apl && html`<${Verdict} name="apl_decision" legend="Exclude APL now" />`}
    <${Field} as="textarea" name="comment" label="Comment" rows="3" maxlength="4000" required=${reasons.length > 0}
      hint=${reasons.length ? `Needed, on ${reasons.join("; ")}. It prints on the report.` : "Optional. It prints on the report."} />
    <${Phrases} to="comment" />
    <${Field} name="password" type="password" label="Password" autocomplete="off" required autofocus=${!reasons.length}
      hint="You sign as ${settings.user.name}: reviewed and released. This cannot be undone." />
  <//>`;
}

export function Actions() {
  const { smear } = state;
  if (smear.status === "signed") return html`<section class="card stack"><a class="button primary" href=${settings.report}>Open the signed report</a></section>`;
  if (!isOpen()) return null;
  const refusal = whyNotSign();
  return html`<section class="card stack">
    <div class="row">
      <button class="primary grow" disabled=${refusal || state.edits.length > 0} aria-keyshortcuts="Enter" onClick=${startSigning}>Sign…</button>
      <button onClick=${() => open({ kind: "refer" })}>Refer…</button>
      <${AskOpinion} />
    </div>
    ${refusal && html`<p class="muted small">${refusal}</p>`}
  </section>`;
}

export const SIGNING_DIALOGS = { sign: Sign };
