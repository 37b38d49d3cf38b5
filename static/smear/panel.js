// Beside the cells: the differential, signing, and how the smear was analysed.
import { attempt, isOpen, open, state } from "./store.js";
import { Facts, html, settings, some } from "./ui.js";
import { isSending } from "./uploads.js";

const LAYOUTS = { auto: "Automatic", fields: "Camera fields", "single-cells": "Single-cell exports" };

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
    <${Facts} rows=${notes} />
    ${isOpen() && leukocytes < target && html`<p class="muted small">${some(target - leukocytes, "leukocyte")} short of the target of ${target}: add images, or sign with a reason.</p>`}
  </section>`;
}

function Actions() {
  const { smear, signing } = state;
  if (smear.status === "signed") return html`<section class="card stack"><a class="button primary" href=${settings.report}>Open the signed report</a></section>`;
  if (!isOpen()) return null;
  const refusal = signing.refusal ?? (state.files.some(isSending) && "Files are still being sent.");
  return html`<section class="card stack">
    <div class="row">
      <button class="primary grow" disabled=${refusal || state.edits.length > 0} onClick=${() => open({ kind: "sign", revision: smear.revision })}>Sign…</button>
      <button onClick=${() => open({ kind: "refer" })}>Refer…</button>
      <button onClick=${() => open({ kind: "order" })}>Edit order…</button>
      <button disabled=${smear.referred && !settings.user.decides} onClick=${() => open({ kind: "void" })}>Void…</button>
    </div>
    ${refusal && html`<p class="muted small">${refusal}</p>`}
  </section>`;
}

function Method() {
  const { smear, model } = state;
  const calibrations = state.images.filter((image) => image.status === "ok").map((image) => image.calibration);
  const distinct = (describe) => [...new Set(calibrations.map(describe))].join("; ");
  const chosen = distinct((each) => LAYOUTS[each.layout].toLowerCase());
  return html`<section class="card stack" aria-label="Method">
    <div class="field">
      <label for="layout">Images are</label>
      <select id="layout" value=${smear.layout} disabled=${!isOpen()} onChange=${(event) => attempt("PATCH", "", { layout: event.target.value })}>
        ${Object.entries(LAYOUTS).map(([code, text]) => html`<option value=${code}>${text}${code === "auto" && smear.layout === code && chosen && `: ${chosen}`}</option>`)}
      </select>
    </div>
    ${calibrations.length > 0 && html`<${Facts} rows=${[
      ["Scale", distinct((each) => `${each.microns_per_pixel.toPrecision(2)} µm a pixel, from ${each.scale_from}`)],
      ["Method", `${smear.method}, ${model}`],
    ]} />`}
  </section>`;
}

export function Panel() {
  return html`<aside class="stack"><${Actions} />${state.smear.status !== "void" && html`<${Differential} />`}<${Method} /></aside>`;
}
