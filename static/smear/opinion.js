// The other method's opinion. It is shown, and changes nothing.
import { html, settings, some } from "../lib/ui.js";
import { LABELS } from "./labels.js";
import { attempt, isOpen, state, update } from "./store.js";

export const opinionOf = ({ opinion }) => (!opinion ? "Not found" : opinion.possible_blast ? "Possible blast" : LABELS[opinion.label].text);
export const alarms = (opinion) => opinion?.flags && (opinion.flags.apl || ["aml_suspected", "blasts_seen", "possible_blasts"].includes(opinion.flags.aml));

export function AskOpinion() {
  const { opinion, smear } = state;
  if (smear.status !== "ready" || !state.images.some((image) => image.status === "ok") || ["running", "done"].includes(opinion?.status)) return null;
  return html`<button onClick=${() => attempt("POST", "second-opinion/")}>Second opinion${opinion && " again"}</button>`;
}

export function Opinion({ cells }) {
  const { opinion, disputedOnly, smear } = state;
  if (!opinion || ["void", "retracted"].includes(smear.status) || (!opinion.flags && (opinion.status === "outdated" || !isOpen()))) return null;
  const title = `Second opinion (${settings.methods[opinion.method].toLowerCase()})`;
  if (opinion.status === "running" && isOpen()) {
    return html`<p class="notice" role="status"><b>${title}:</b> ${opinion.seen} of ${some(opinion.images, "image")} done. You need not wait for it.</p>`;
  }
  if (!opinion.flags) return html`<p class="notice caution" role="alert"><b>${title}:</b> it failed. The result is not affected.</p>`;
  const disputed = cells.filter((cell) => cell.disputed).length;
  return html`<section class="notice row ${alarms(opinion) ? "caution" : ""}" aria-label="Second opinion">
    <div class="grow">
      <p><b>${title}: ${opinion.flags.message.split(":")[0]}.${opinion.flags.apl && " Exclude APL."}</b>${" "}
        It sees ${some(opinion.blasts, "blast")} in ${some(opinion.leukocytes, "leukocyte")}, and disagrees on ${some(disputed, "cell")}.
        ${opinion.seen < opinion.images && ` It has seen only ${opinion.seen} of ${opinion.images} images.`}</p>
      <p class="small">It changes no count or flag. ${opinion.scope}</p>
    </div>
    ${disputed > 0 && html`<button aria-pressed=${disputedOnly} onClick=${() => update({ disputedOnly: !disputedOnly, tab: "cells", selected: new Set() })}>
      ${disputedOnly ? "Show all cells" : "Show only those"}
    </button>`}
  </section>`;
}
