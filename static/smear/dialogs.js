// The forms that refer, correct, void and exclude.
import { Field, html, settings, useState } from "../lib/ui.js";
import { Check, Form, Reason } from "./form.js";
import { imageTitle } from "./images.js";
import { act, load, state } from "./store.js";
import { sendHeld } from "./uploads.js";

function Refer() {
  return html`<${Form} title="Refer to a pathologist" button="Refer" send=${({ reason, apl }) => act("POST", "refer/", { reason, apl: Boolean(apl) })}>
    <${Reason} label="What should they look at?" />
    <${Check} name="apl">Raise the urgent flag “Exclude APL now”<//>
    <p class="muted small">From then on, only a pathologist can sign this smear.</p>
  <//>`;
}

const localMinute = (iso) => iso?.slice(0, 16) ?? ""; // the API gives times in the laboratory's zone

const NUMBERS = { wbc: "WBC", haemoglobin: "Haemoglobin", platelets: "Platelets" };

/** The fields are text, since a number field drops a decimal comma and so reads 1,2 as 12. */
function typedNumber(text, title) {
  if (!text.trim()) return null;
  if (/^(\d*\.?\d+|\d*,\d{1,2})$/.test(text.trim())) return Number(text.replace(",", "."));
  throw new Error(`${title}: type a number such as 1.2 or 1,2, with no unit and nothing between thousands.`);
}

function Order() {
  const [smear, setSmear] = useState(state.smear);
  const [unusual, setUnusual] = useState(false);
  const send = async (typed) => {
    const numbers = Object.fromEntries(Object.entries(NUMBERS).map(([name, title]) => [name, typedNumber(typed[name], title)]));
    const received_at = typed.received_at === localMinute(smear.received_at) ? smear.received_at : typed.received_at || null;
    const values = { ...typed, ...numbers, received_at, wbc_corrected: Boolean(typed.wbc_corrected), wbc_confirmed: Boolean(typed.wbc_confirmed) };
    // Only what was changed here, so that a colleague's correction of the rest is kept.
    const changes = Object.fromEntries(Object.entries(values).filter(([name, value]) => value !== smear[name]));
    await load();
    const overtaken = Object.keys(changes).filter((name) => ![smear[name], changes[name]].includes(state.smear[name]));
    if (overtaken.length) {
      setSmear(state.smear);
      const theirs = overtaken.map((name) => `${NUMBERS[name] ?? name.replace("_", " ")} to “${state.smear[name] ?? ""}”`);
      throw new Error(`Meanwhile someone changed ${theirs.join(", ")}. Save again to replace that with yours.`);
    }
    return act("PATCH", "", changes).catch((failure) => {
      if (failure.body.wbc_confirmed) setUnusual(true);
      throw failure;
    });
  };
  return html`<${Form} title="Edit the order" button="Save" send=${send}>
    <${Field} name="wbc" inputmode="decimal" autocomplete="off" label="WBC (${settings.wbcUnit})" defaultValue=${smear.wbc ?? ""} />
    ${unusual && html`<${Check} name="wbc_confirmed">I have checked this WBC<//>`}
    <${Check} name="wbc_corrected" defaultChecked=${smear.wbc_corrected}>The WBC is already corrected for nucleated red cells<//>
    <${Field} as="select" name="priority" label="Priority">
      <option value="routine">Routine</option><option value="stat" defaultSelected=${smear.priority === "stat"}>STAT</option>
    <//>
    <div class="form-grid">
      <${Field} name="haemoglobin" inputmode="decimal" autocomplete="off" label="Haemoglobin (g/L)" defaultValue=${smear.haemoglobin ?? ""} />
      <${Field} name="platelets" inputmode="decimal" autocomplete="off" label="Platelets (×10⁹/L)" defaultValue=${smear.platelets ?? ""} />
      <${Field} name="requester" label="Requester" maxlength="200" defaultValue=${smear.requester} />
      <${Field} name="ward" label="Ward" maxlength="100" defaultValue=${smear.ward} />
      <${Field} name="telephone" label="Telephone for urgent results" maxlength="64" defaultValue=${smear.telephone} />
      <${Field} name="received_at" type="datetime-local" label="Received" defaultValue=${localMinute(smear.received_at)} />
    </div>
    <${Field} name="clinical_details" label="Clinical details" maxlength="1000" defaultValue=${smear.clinical_details} />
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
    <p>The cells of ${imageTitle(image)} leave the result for good. The file is kept, and so is any flag that it raised.</p>
    <${Reason} />
  <//>`;
}

function Held({ dialog: { held } }) {
  const warnings = held.flatMap((entry) => entry.warnings);
  return html`<${Form} title="Add another patient's images" button="Add them" send=${async ({ reason }) => (reason.trim() ? sendHeld(held, reason) : Promise.reject(new Error("Give a reason.")))}>
    <p>${warnings[0].message}${warnings.length > 1 && ` The same warning stopped ${warnings.length - 1} more.`}</p>
    <p>If they belong here, the other smear is wrong: have them taken out of it.</p>
    <${Reason} label="Why do they belong to this patient?" />
  <//>`;
}

export const FORMS = { held: Held, refer: Refer, order: Order, void: Void, exclude: Exclude };
