// Whose smear this is, and the order's details. They stay at the top of the screen.
import { day, html, minute, patientName, settings, useLayoutEffect, useRef } from "../lib/ui.js";
import { state } from "./store.js";

const Line = ({ facts, ...attributes }) => html`<dl ...${attributes}>${facts.filter(([, text]) => text || text === 0).map(([name, text]) => html`<div><dt>${name}</dt><dd>${text}</dd></div>`)}</dl>`;

export function Header() {
  const { patient, smear, others } = state;
  const bar = useRef();
  useLayoutEffect(() => {
    const sizes = new ResizeObserver(() => document.documentElement.style.setProperty("--bar", `${bar.current.offsetHeight}px`));
    sizes.observe(bar.current);
    return () => sizes.disconnect();
  }, []);
  const born = patient.birth_date ? `${patient.birth_estimated ? "about " : ""}${day(patient.birth_date)} (${smear.age} y)` : "unknown";
  const withdrawn = ["void", "retracted"].includes(smear.status);
  const alarm = !withdrawn && { aml_suspected: "alarm", blasts_seen: "alert" }[smear.flags.conclusion ?? smear.flags.aml];
  const unit = (value, name) => value !== null && `${value} ${name}`;
  return html`<section class="identity" aria-label="Patient and order" ref=${bar}>
    <div class="row">
      <h1><a href="${settings.patients}${patient.id}/" title="The patient's record">${patientName(patient)}</a></h1>
      <${Line} class="line grow" facts=${[["Record", patient.mrn], ["Born", born], ["Sex", patient.sex], ["Accession", smear.accession]]} />
      <span class="chips">
        ${others.length > 0 && html`<span class="chip present">Also open: ${others.join(", ")}</span>`}
        ${!withdrawn && smear.flags.apl && html`<span class="chip alarm">Exclude APL</span>`}
        ${alarm && html`<span class="chip ${alarm}">${smear.flags.message.split(":")[0].split(".")[0]}</span>`}
        ${smear.quality_control && html`<span class="chip">Quality control</span>`}
        ${smear.synthetic && html`<span class="chip caution" title="Drawn by the program">Synthetic</span>`}
        ${smear.priority === "stat" && html`<span class="chip strong">STAT</span>`}
        <span class="chip plain" id="status">${smear.status === "ready" && smear.referred ? "For a pathologist" : settings.statuses[smear.status]}</span>
      </span>
      <a class="to-panel" href="#panel">Differential ↓</a>
    </div>
    <div class="order" tabindex="0" role="region" aria-label="The order"><${Line} class="line" facts=${[
      ["Collected", minute(smear.collected_at)], ["Received", smear.received_at && minute(smear.received_at)],
      ["WBC", unit(smear.wbc, settings.wbcUnit)], ["Hb", unit(smear.haemoglobin, "g/L")], ["Platelets", unit(smear.platelets, "×10⁹/L")],
      ["Requester", smear.requester], ["Ward", smear.ward], ["Telephone", smear.telephone], ["Clinical details", smear.clinical_details],
    ]} /></div>
  </section>`;
}
