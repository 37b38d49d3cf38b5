// Beside the cells: the differential, signing, and how the smear was analysed.
import { screensPositive } from "./images.js";
import { Actions } from "./signing.js";
import { attempt, isOpen, open, state } from "./store.js";
import { Facts, Field, html, settings, some } from "./ui.js";

const LAYOUTS = settings.layouts;

function Differential() {
  const { differential, unfinished } = state.smear;
  const { lines, notes, leukocytes, target } = differential;
  if (!leukocytes) return html`<section class="card stack"><h2>Differential</h2><p class="muted">No leukocytes have been counted.</p></section>`;
  return html`<section class="card stack" aria-label="Differential">
    <h2>Differential ${isOpen() && unfinished && html`<span class="chip unknown">Not final</span>`}</h2>
    <table class="differential">
      <thead><tr><th>Class</th><th class="number">Cells</th><th class="number">Result</th><th class="number">95% CI</th><th class="number">×10⁹/L</th></tr></thead>
      <tbody>${lines.map((line) => html`<tr class=${line.part_of && "part"}>
        <th scope="row">${line.name}</th><td class="number">${line.count}</td><td class="number">${line.part_of ? line.text.result : html`<b>${line.text.result}</b>`}</td>
        <td class="number muted small">${line.text.interval}</td><td class="number">${line.text.absolute}</td>
      </tr>`)}</tbody>
    </table>
    ${state.smear.scope && html`<p class="notice small">${state.smear.scope}</p>`}
    <${Facts} rows=${notes} />
    ${isOpen() && state.smear.wbc === null && html`<button onClick=${() => open({ kind: "order" })}>Enter the WBC, for absolute counts…</button>`}
    ${isOpen() && leukocytes < target && html`<p class="muted small">${some(target - leukocytes, "leukocyte")} short of the target of ${target}: add images, or sign with a reason.</p>`}
  </section>`;
}

function Choice({ name, label, options }) {
  const change = (event) => attempt("PATCH", "", { [name]: event.target.value || null });
  return html`<${Field} as="select" name=${name} label=${label} value=${state.smear[name] ?? ""} disabled=${!isOpen()} onChange=${change}>
    ${Object.entries(options).toSorted(([a], [b]) => Boolean(a) - Boolean(b)).map(([code, text]) => html`<option value=${code}>${text}</option>`)}
  <//>`;
}

function Method() {
  const { smear, model } = state;
  const images = state.images.filter((image) => image.status === "ok");
  const distinct = (describe) => [...new Set(images.map((image) => describe(image.calibration)))].join("; ");
  const chosen = smear.layout === "auto" && distinct((each) => LAYOUTS[each.layout].toLowerCase());
  const screened = images.filter((image) => image.screen !== null);
  return html`<section class="card stack" aria-label="Analysis settings">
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
    ${isOpen() && html`<div class="row">
      <button onClick=${() => open({ kind: "order" })}>Edit order…</button>
      <button disabled=${smear.referred && !settings.user.decides} onClick=${() => open({ kind: "void" })}>Void…</button>
    </div>`}
  </section>`;
}

export function Panel() {
  return html`<aside id="panel" class="stack"><${Actions} />${!["void", "retracted"].includes(state.smear.status) && html`<${Differential} />`}<${Method} /></aside>`;
}
