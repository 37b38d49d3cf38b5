// The flags, with the cells behind them.
import { html, minute, some } from "../lib/ui.js";
import { cellName } from "./current.js";
import { Picture } from "./drawing.js";
import { reveal } from "./gallery.js";
import { LABELS } from "./labels.js";
import { isOpen, state, update } from "./store.js";

const EVIDENCE = 4;

function Evidence({ cells }) {
  if (!cells.length) return null;
  const surest = cells.toSorted((a, b) => b.confidence - a.confidence);
  return html`<div class="evidence" role="group" aria-label="The cells behind the flag">
    ${surest.slice(0, EVIDENCE).map((cell) => html`<button aria-label="Show: ${cellName(cell)}" onClick=${() => reveal(cell)}><${Picture} cell=${cell} /></button>`)}
    ${cells.length > EVIDENCE && html`<button class="quiet" onClick=${() => reveal(surest.at(-1), { select: false, block: "start" })}>All ${cells.length}</button>`}
  </div>`;
}

const raisedBy = ({ by, at }) => `${by === "(analysis)" ? "the analysis" : by}, ${minute(at)}`;

export function Flags({ cells }) {
  const { flags, differential, status, age, void_reason } = state.smear;
  if (status === "void") return html`<section class="banner not_assessed"><div><h2>Void: this smear has no result</h2><p class="typed">${void_reason}</p></div></section>`;
  if (status === "retracted") return html`<section class="banner not_assessed"><div><h2>Retracted: this smear has no result</h2><p class="typed">${state.signing.versions.at(-1).reason}</p></div></section>`;
  const blasts = differential.lines.find((line) => line.key === "blasts");
  const alarming = flags.conclusion !== "overruled" && ["aml_suspected", "blasts_seen"].includes(flags.aml);
  const behind = cells.filter((cell) => !cell.suggested && (flags.aml === "possible_blasts" ? cell.possible_blast : LABELS[cell.label].blast || LABELS[cell.predicted].blast));
  const raised = (ground) => flags.raised.find((flag) => flag.ground === ground);
  const others = flags.raised.filter((flag) => !["aml_suspected", "blasts_seen", "apl"].includes(flag.ground));
  const unusable = state.images.filter((image) => image.status === "unusable").length;
  const selected = cells.filter((cell) => cell.selected).length;
  const notable = [flags.left_shift && !differential.short && "Left shift", ...(flags.notable ?? [])].filter(Boolean);
  const details = [
    blasts.count > 0 && `Blasts and equivalents: ${blasts.count} of ${some(differential.leukocytes, "leukocyte")}.`,
    alarming && flags.undecided > 0 && `${some(flags.undecided, "possible blast")} undecided.`,
    raised(flags.aml) && `Raised by ${raisedBy(raised(flags.aml))}.`,
    raised("aml_suspected") && isOpen() && flags.aml !== "aml_suspected" && "AML was suspected on the first images alone.",
    isOpen() && flags.cells.aml !== flags.aml && `As the cells now stand: “${flags.cells.message}”. The flag holds until a pathologist decides it.`,
    isOpen() && alarming && state.smear.unfinished && `Not final: ${state.smear.unfinished}.`,
    unusable > 0 && `${unusable} of ${some(state.images.length, "image")} could not be used: see Images.`,
    state.repeats.length > 0 && `${some(state.repeats.length, "repeated view")} dropped: see Images.`,
    selected > 0 && `${some(selected, "selected cell")} outside the percentages.`,
    state.left_out > 0 && `${some(state.left_out, "file")} meant for this smear could not be added.`,
    age !== null && age < 18 && "The model saw no children in training.",
  ].filter(Boolean);
  return html`
    ${flags.apl && html`<section class="banner apl" role="alert"><div class="grow">
      <h2>Exclude APL now</h2>
      <p>The cells may be those of acute promyelocytic leukaemia.${raised("apl") && ` Raised by ${raisedBy(raised("apl"))}.`}</p>
    </div></section>`}
    <section class="banner ${flags.conclusion ?? flags.aml}" aria-label="AML flag" role="status">
      <div class="grow"><h2>${flags.message}</h2>${details.length > 0 && html`<p>${details.join(" ")}</p>`}
        ${notable.length > 0 && html`<p class="chips notable">${notable.map((text) => html`<span class="chip plain">${text}</span>`)}</p>`}
      </div>
      ${flags.aml !== "no_blasts_seen" && html`<${Evidence} cells=${behind} />`}
    </section>
    ${flags.critical.length > 0 && html`<section class="banner apl"><h2>Critical: ${flags.critical.join("; ")}</h2></section>`}
    ${flags.changes?.length > 0 && html`<section class="banner changed" aria-label="Change">
      <h2 class="grow">Since the last signed result: ${flags.changes.join("; ")}</h2>
      <button onClick=${() => update({ tab: "trend" })}>See the trend</button>
    </section>`}
    ${others.map((flag) => html`<p class="notice"><b>${flag.text}</b> (${raisedBy(flag)})${flag.note && html`: <span class="typed">${flag.note}</span>`}</p>`)}`;
}
