// Images that were added to the wrong smear.
import { request } from "../lib/api.js";
import { Field, html, settings, some, useState } from "../lib/ui.js";
import { Check, Form, Reason } from "./form.js";
import { useLookup, Whose } from "./identity.js";
import { imageTitle } from "./images.js";
import { act, state } from "./store.js";

async function findSmear(accession) {
  const found = await request("POST", "/smears/lookup/", { accession });
  if (found.id === state.smear.id) throw new Error("That is this smear.");
  if (!settings.open.includes(found.status) || found.status === "amending") throw new Error("That smear is signed, and takes no more images.");
  return { ...found, patient: await request("GET", `/patients/${found.patient}/`) };
}

export function MoveImages({ dialog: { image } }) {
  const images = state.images.filter((each) => each.status !== "excluded" && each.kind !== "region");
  const [chosen, choose] = useState(new Set([image.id]));
  const [{ found, failure }, look] = useLookup(findSmear, "Enter the accession of another unsigned smear.");
  const all = images.every(({ id }) => chosen.has(id));
  const send = async ({ to, reason }) => {
    if (!chosen.size) throw new Error("Choose the images to move.");
    return act("POST", "images/move/", { images: [...chosen], to, reason });
  };
  return html`<${Form} title="Move images to another smear" button="Move ${some(chosen.size, "image")}" send=${send}>
    <p>Their cells and labels go with them. A flag that they raised also stays here, for a pathologist to decide.</p>
    <fieldset class="chooser"><legend>Images</legend>
      ${images.length > 1 && html`<${Check} checked=${all} onChange=${() => choose(new Set(all ? [] : images.map(({ id }) => id)))}><b>All ${images.length}</b><//>`}
      ${images.map((each) => html`<${Check} key=${each.id} checked=${chosen.has(each.id)}
        onChange=${({ target }) => choose(new Set(target.checked ? [...chosen, each.id] : [...chosen].filter((id) => id !== each.id)))}>${imageTitle(each)}<//>`)}
    </fieldset>
    <${Field} name="accession" label="The right smear's accession" maxlength="64" autocomplete="off" required autofocus onInput=${look} />
    <div role="status">
      ${failure && html`<p class="muted">${failure.message}</p>`}
      ${found && html`<${Whose} key=${found.id} name="to" value=${found.id} patient=${found.patient} />`}
    </div>
    <${Reason} />
  <//>`;
}
