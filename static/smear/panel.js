// Beside the cells: the differential, signing, and how the smear was analysed.
import { Facts, Field, html, settings, some } from "../lib/ui.js";
import { observed } from "./current.js";
import { observe } from "./edits.js";
import { screensPositive } from "./images.js";
import { kept } from "./kept.js";
import { Morphology } from "./morphology.js";
import { UsePhone } from "./phone.js";
import { Chooser, SelectedChoice } from "./progress.js";
import { Actions } from "./signing.js";
import { attempt, isOpen, open, state, takesImages } from "./store.js";

const LAYOUTS = settings.layouts;

function Differential() {
  const { differential, unfinished } = state.smear;
  const { lines, notes, leukocytes } = differential;
  const judged = lines.some((line) => line.reference && line.absolute !== null);
  if (!leukocytes) return html`<section class="card stack"><h2>Differential</h2><p class="muted">No leukocytes have been counted.</p></section>`;
  return html`<section class="card stack" aria-label="Differential">
    <h2>Differential ${isOpen() && unfinished && html`<span class="chip unknown">Not final</span>`} ${differential.manual && html`<span class="chip caution">Manual count</span>`}</h2>
    <table class="differential">
      <thead><tr><th>Class</th><th class="number">Cells</th><th class="number">Result</th><th class="number">95% CI</th><th class="number">×10⁹/L</th>${judged && html`<th class="number">Reference</th>`}</tr></thead>
      <tbody>${lines.map((line) => html`<tr class=${line.part_of ? "part" : line.key === "blasts" && line.count > 0 ? "grave" : ""}>
        <th scope="row">${line.name}</th><td class="number">${line.count}</td><td class="number">${line.part_of ? line.text.result : html`<b>${line.text.result}</b>`}</td>
        <td class="number muted small">${line.text.interval}</td>
        <td class="number">${line.mark ? html`<b class="outside">${line.text.absolute} <abbr title=${line.mark === "L" ? "low" : "high"}>${line.mark}</abbr></b>` : line.text.absolute}</td>
        ${judged && html`<td class="number muted small">${line.text.reference}</td>`}
      </tr>`)}</tbody>
    </table>
    ${state.smear.scope && html`<p class="notice small">${state.smear.scope}</p>`}
    <${Facts} rows=${notes} />
    ${!judged && differential.anc !== null && "wbc_reference" in differential && html`<p class="muted small">${state.patient.birth_date ? "No reference intervals apply." : "The age is unknown, so there are no reference intervals."}</p>`}
    ${isOpen() && state.smear.wbc === null && html`<button onClick=${() => open({ kind: "order" })}>Enter the WBC, for absolute counts…</button>`}
  </section>`;
}

function Smudges() {
  const { smudges } = state.smear.differential;
  if (!smudges || !isOpen()) return null;
  const choice = (value, text, anc) => html`<label class="check">
    <input type="radio" name="smudges" checked=${observed("smudges") === value} onChange=${() => observe("smudges", value, `Smudge cells: ${text.toLowerCase()}`)} />
    <span>${text}: <b>ANC ${anc === null ? "not assessed" : `${anc.toFixed(2)} ×10⁹/L`}</b></span>
  </label>`;
  return html`<fieldset class="card field ${smudges.counted === null ? "undecided" : ""}"><legend>There are many smudge cells. How do they count?</legend>
    ${choice("apart", "Apart", smudges.anc_apart)}${choice("lymphocytes", "As lymphocytes", smudges.anc_as_lymphocytes)}
  </fieldset>`;
}

function Choice({ name, label, options }) {
  const change = (event) => attempt("PATCH", "", { [name]: event.target.value || null });
  return html`<${Field} as="select" name=${name} label=${label} value=${state.smear[name] ?? ""} disabled=${!takesImages()} onChange=${change}>
    ${Object.entries(options).toSorted(([a], [b]) => Boolean(a) - Boolean(b)).map(([code, text]) => html`<option value=${code}>${text}</option>`)}
  <//>`;
}

function Method() {
  const { smear, model } = state;
  const images = state.images.filter((image) => image.status === "ok");
  const distinct = (describe) => [...new Set(images.map((image) => describe(image.calibration)))].join("; ");
  const chosen = smear.layout === "auto" && images.some((image) => image.kind === "page") && distinct((each) => LAYOUTS[each.layout].toLowerCase());
  const screened = images.filter((image) => image.screen !== null);
  return html`<section class="card stack" aria-label="Analysis settings">
    <h2>Images and analysis</h2>
    <div class="choices">
      <${Choice} name="layout" label="Images are" options=${{ ...LAYOUTS, auto: LAYOUTS.auto + (chosen ? `: ${chosen}` : "") }} />
      <${Choice} name="method" label="Method" options=${settings.methods} />
    </div>
    ${Object.keys(settings.microscopes).length > 1 && html`<${Choice} name="microscope" label="Microscope" options=${settings.microscopes} />`}
    ${images.length > 0 && html`<${Facts} rows=${[
      ["Scale", distinct((each) => `${each.microns_per_pixel.toPrecision(2)} µm a pixel, from ${each.scale_from}`)],
      ["Model", model],
      screened.length > 0 && ["AML screen (classical)", `positive on ${screened.filter(screensPositive).length} of ${some(screened.length, "image")}`],
    ]} />`}
    ${takesImages() && state.images.length > 0 && html`<${SelectedChoice} />`}
    ${isOpen() && html`<div class="row">
      ${takesImages() && state.images.length > 0 && html`<${Chooser}>Add images<//><${UsePhone} /><button disabled=${smear.status === "analysing"} onClick=${() => attempt("POST", "reanalyse/")}>Analyse again</button>`}
      <button onClick=${() => open({ kind: "tally" })}>${kept("tally") || smear.differential.manual ? "Go on counting…" : "Count by hand…"}</button>
    </div>`}
  </section>`;
}

export function Panel() {
  return html`<aside id="panel" class="stack" aria-label="Result" tabindex="0">
    <${Actions} /><${Smudges} />${!["void", "retracted"].includes(state.smear.status) && html`<${Differential} /><${Morphology} />`}<${Method} />
  </aside>`;
}
