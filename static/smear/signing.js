// Signing, and the card that starts it.
import { Field, html, minute, settings, some, useState } from "../lib/ui.js";
import { CALL_DIALOGS, CallFields, Calls, said } from "./calls.js";
import { drafted, LeftOutDrafts } from "./drafts.js";
import { Form, Phrases } from "./form.js";
import { reveal, unshown } from "./gallery.js";
import { IDENTITY_DIALOGS } from "./identity.js";
import { forget } from "./kept.js";
import { alarms, AskOpinion } from "./opinion.js";
import { comingRevision, settled } from "./outbox.js";
import { act, isOpen, isSending, open, state, takesImages } from "./store.js";
import { Password, smearAddress, VERSION_DIALOGS, Versions } from "./versions.js";

const DECISIONS = { blasts: "flag_decision", apl: "apl_decision" }; // by the topic of a call

const ask = (kind) => () => open({ kind, revision: comingRevision() });

function whyNotSign(refusal = state.signing.refusal) {
  if (refusal) return refusal;
  if (state.files.some(isSending)) return "Files are still being sent.";
  if (state.refused.length) return "Settle the edits that were not applied first.";
  return state.smear.differential.smudges?.counted === null && "Choose first how the smudge cells count.";
}

const mayRelease = () => !whyNotSign(state.signing.preliminary_refusal);

/** The dialog opens at once, even to refuse: a password typed in haste must never reach the gallery's keys. */
export const startSigning = ask("sign");

function Verdict({ name, legend, outcomes, chosen, choose }) {
  return html`<fieldset class="field verdict"><legend>${legend}</legend>
    ${[["confirm", "Confirm"], ["overrule", "Overrule"]].map(([value, text]) => html`<label class="check">
      <input type="radio" name=${name} value=${value} aria-label="${text}: ${legend}" required checked=${chosen[name] === value} onChange=${() => choose({ ...chosen, [name]: value })} />
      <span><b>${text}</b>${outcomes && html`<br /><span class="muted small">The report will say: ${outcomes[value]}.</span>`}</span>
    </label>`)}
  </fieldset>`;
}

/** What stands in the way of a signature in this dialog, if anything does. */
function useObstacle(dialog, refusal) {
  const [rest] = useState(unshown);
  if (state.smear.revision > dialog.revision && !dialog.sending) {
    return html`<p class="notice caution" role="alert">The smear has changed since you opened this. Look at it again before you sign.</p>`;
  }
  if (refusal && !state.edits.length && !dialog.sending) return html`<p class="notice caution" role="alert">${refusal}</p>`;
  return rest.length > 0 && html`<div class="notice caution row">
    <span class="grow">${some(rest.length, "cell")} ${rest.length === 1 ? "has" : "have"} not been on your screen yet.</span>
    <button type="button" onClick=${() => reveal(rest[0], { select: false, block: "start" })}>Show them</button>
  </div>`;
}

async function attest(path, dialog, { recipient, outcome, ...values }) {
  await settled();
  if (state.edits.length || state.refused.length) throw new Error("Not all of your edits are saved.");
  dialog.sending = true; // the signature itself changes the smear
  const call = outcome && said({ recipient, outcome });
  await act("POST", path, { ...values, call, revision: dialog.revision }).finally(() => (dialog.sending = false));
}

/** No text field but the password gets the first focus, or a password typed from habit would print on the report. */
function Sign({ dialog }) {
  const { smear, signing } = state;
  const blocked = useObstacle(dialog, whyNotSign());
  const [{ first, amendment, versions }] = useState(signing);
  const [chosen, choose] = useState({});
  const second = first && first.signature.user !== settings.user.username;
  const agrees = second && (chosen.flag_decision ?? first.verdict) === first.verdict && (chosen.apl_decision ?? first.apl_verdict) === first.apl_verdict;
  const reasons = agrees ? [] : (signing.comment_on ?? []);
  const untried = (signing.untried ?? []).filter((call) => !(call.goes_if_overruled && chosen[DECISIONS[call.topic]] === "overrule"));
  const meaning = signing.needs_two && !agrees ? "reviewed. A second pathologist must then sign" : `${amendment ? "amended" : "reviewed"} and released. This cannot be undone`;
  const send = async (values, pressed) => {
    await attest("sign/", dialog, values);
    forget("signing");
    if (pressed === "also") location.assign(settings.next);
  };
  return html`<${Form} title=${amendment ? "Sign the amendment" : "Sign the report"} button="Sign" also="Sign and next" send=${send} blocked=${blocked}>
    ${second && html`<p class="notice"><${FirstSignature} first=${first} /> The same decisions release the report, with that comment; others need a second signature again.</p>`}
    ${signing.conclusions?.confirm
      ? html`<${Verdict} name="flag_decision" legend=${smear.flags.message.split(":")[0]} outcomes=${signing.conclusions} chosen=${chosen} choose=${choose} />`
      : html`<p class="notice">${smear.flags.message}.</p>`}
    ${alarms(state.opinion) && !smear.referred && html`<p class="notice caution">The second opinion differs: ${state.opinion.flags.message.split(":")[0]}. Refer the smear if you are in doubt.</p>`}
    ${smear.flags.apl && html`<${Verdict} name="apl_decision" legend="Exclude APL now" chosen=${chosen} choose=${choose} />`}
    <${LeftOutDrafts} />
    ${untried.length > 0 && html`<${CallFields} calls=${untried} />`}
    <${Field} as="textarea" name="comment" label="Comment" rows="3" maxlength="4000" required=${reasons.length > 0}
      ...${drafted("signing", second ? "" : (first?.comment ?? (amendment ? versions.at(-1).comment : "")))}
      hint=${reasons.length ? `Comment on ${reasons.join(", and on ")}. It prints on the report.` : "Optional. It prints on the report."} />
    <${Phrases} to="comment" />
    <${Password} meaning=${meaning} autofocus=${!signing.conclusions?.confirm && !smear.flags.apl} />
  <//>`;
}

function Preliminary({ dialog }) {
  const { smear, signing } = state;
  return html`<${Form} title="Release a preliminary report" button="Release" send=${(values) => attest("preliminary/", dialog, values)} blocked=${useObstacle(dialog)}>
    <p class="notice">It will say: <b>${signing.unconfirmed}.${smear.flags.apl && " Exclude APL now."}</b> It is marked preliminary, and the smear stays open for the final report.</p>
    ${signing.untried?.length > 0 && html`<${CallFields} calls=${signing.untried} />`}
    <${Field} as="textarea" name="comment" label="Comment" rows="2" maxlength="4000" hint="Optional. It prints on the report." />
    <${Password} meaning="released as preliminary" autofocus />
  <//>`;
}

function FirstSignature({ first: { signature, verdict, apl_verdict, comment } }) {
  const decided = (given, what) => given && ` ${given === "confirm" ? "Confirmed" : "Overruled"} ${what}.`;
  return html`<b>${signature.name} signed first</b> (${minute(signature.at)}).${decided(verdict, "the blast flag")}${decided(apl_verdict, "the APL flag")} <span class="typed">“${comment}”</span>`;
}

/** For a smear that is open. */
function Work() {
  const { smear, signing } = state;
  const { amendment, first } = signing;
  const refusal = whyNotSign();
  const saving = state.edits.length > 0;
  return html`
    ${amendment && html`<p class="notice caution"><b>${amendment.by} is amending the report:</b> <span class="typed">${amendment.reason}</span><br />This page shows the draft. The signed report stands.</p>`}
    ${smear.refiled_from && smear.wbc === null && html`<div class="notice caution row"><span class="grow">Refiled from another patient: enter this patient's WBC and order.</span><button onClick=${ask("order")}>Enter them…</button></div>`}
    ${first && html`<p class="notice"><${FirstSignature} first=${first} /> It waits for a second pathologist.</p>`}
    <div class="row">
      <button class="primary grow" disabled=${refusal} aria-keyshortcuts="Enter" onClick=${startSigning}>Sign…</button>
      <button disabled=${amendment && !signing.may_amend} onClick=${ask("refer")}>Refer…</button>
      ${amendment ? signing.may_amend && html`<button disabled=${saving} onClick=${ask("abandon")}>Abandon…</button>` : html`<${AskOpinion} />`}
    </div>
    ${refusal && html`<p class="muted small">${refusal}</p>`}
    ${refusal && mayRelease() && html`<button onClick=${ask("preliminary")}>Preliminary report…</button>`}`;
}

function Outcome() {
  const { smear, signing } = state;
  if (smear.status === "signed") return html`<a class="button primary" href=${settings.report}>Open the signed report</a>`;
  if (smear.refiled_as) return html`<a class="button primary" href=${smearAddress(smear.refiled_as)}>Open the refiled smear</a>`;
  return signing.comment_on && html`<${Work} />`;
}

export function Actions() {
  const { smear, signing } = state;
  const last = signing.versions.at(-1);
  const more = [
    mayRelease() && !whyNotSign() && ["preliminary", "Preliminary report…"],
    smear.status === "signed" && signing.may_amend && ["amend", "Amend…"],
    last && last.status !== "retracted" && ["retract", "Retract…"],
    isOpen() && ["order", "Edit order…"],
    !smear.refiled_as && [last ? "refile" : "move", "Wrong patient…"],
    ["correct", "Correct patient…"],
    takesImages() && !smear.preliminary && (!smear.referred || settings.user.decides) && ["void", "Void…"],
  ].filter(Boolean);
  return html`<${Calls} />${smear.status !== "void" && html`<section class="card stack" aria-label="Signing">
    <${Outcome} />
    ${last && html`<${Versions} />`}
    ${smear.refiled_from && html`<a class="small" href=${smearAddress(smear.refiled_from)}>Refiled from a retracted smear</a>`}
    <div class="row lesser">${more.map(([kind, text]) => html`<button class="quiet" onClick=${ask(kind)}>${text}</button>`)}</div>
  </section>`}`;
}

export const SIGNING_DIALOGS = { sign: Sign, preliminary: Preliminary, ...VERSION_DIALOGS, ...CALL_DIALOGS, ...IDENTITY_DIALOGS };
