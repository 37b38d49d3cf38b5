// The patient's earlier signed results, up to today's.
import { html, minute, settings, shortDay } from "../lib/ui.js";
import { compareWith } from "./compare.js";
import { state } from "./store.js";

const line = (differential, key) => differential.lines.find((each) => each.key === key);
const absolute = (title, key) => ({ title, unit: "×10⁹/L", value: (d) => line(d, key).absolute, text: (d) => line(d, key).text.absolute, limits: (d) => line(d, key).reference });
const SERIES = [
  { title: "Blasts", unit: "%", value: (d) => line(d, "blasts").percent, text: (d) => line(d, "blasts").text.result },
  absolute("ANC", "neutrophils"),
  { title: "WBC", unit: "×10⁹/L", value: (d) => d.corrected_wbc, text: (d) => d.corrected_wbc?.toFixed(2), limits: (d) => d.wbc_reference },
  absolute("Lymphocytes", "lymphocytes"),
];
const PLOT = { left: 34, right: 218, top: 14, bottom: 104 };

/** A result that was not measured leaves a gap, never a zero. */
function Chart({ series, results }) {
  const times = results.map((result) => Date.parse(result.collected_at));
  const values = results.map((result) => series.value(result.differential));
  const limits = series.limits?.(results.at(-1).differential);
  const highest = Math.max(...values, limits?.[1] ?? 0) || 1;
  const step = 10 ** Math.floor(Math.log10(highest));
  const ceiling = Number((Math.ceil(highest / step) * step).toPrecision(2));
  const x = (time) => PLOT.left + (PLOT.right - PLOT.left) * (times.at(-1) > times[0] ? (time - times[0]) / (times.at(-1) - times[0]) : 1);
  const y = (value) => PLOT.bottom - ((PLOT.bottom - PLOT.top) * value) / ceiling;
  const path = values.map((value, at) => (value === null ? "" : `${values[at - 1] == null ? "M" : "L"}${x(times[at])} ${y(value)}`)).join("");
  return html`<figure class="card chart">
    <figcaption><b>${series.title}</b> <span class="muted">${series.unit}</span></figcaption>
    <svg viewBox="0 0 230 124" role="img" aria-label="${series.title} over time. The table below has the values.">
      ${limits && html`<rect class="band" x=${PLOT.left} width=${PLOT.right - PLOT.left} y=${y(limits[1])} height=${y(limits[0]) - y(limits[1])} />`}
      ${[0, ceiling / 2, ceiling].map((tick) => html`<path class="grid" d="M${PLOT.left} ${y(tick)}H${PLOT.right}" /><text x=${PLOT.left - 7} y=${y(tick) + 3} text-anchor="end">${tick}</text>`)}
      <text x=${PLOT.left} y="120">${shortDay(results[0].collected_at)}</text><text x=${PLOT.right} y="120" text-anchor="end">${shortDay(results.at(-1).collected_at)}</text>
      <path class="trace" d=${path} />
      ${values.map((value, at) => value !== null && html`<circle class=${at === values.length - 1 ? "today" : ""} cx=${x(times[at])} cy=${y(value)} r=${at === values.length - 1 ? 4 : 2.5} />`)}
    </svg>
  </figure>`;
}

export function Trend() {
  const { earlier, smear } = state;
  if (!earlier.length) return html`<div class="card empty"><h2>No earlier result</h2><p>This patient has no signed smear from before this one.</p></div>`;
  const results = [smear, ...earlier];
  return html`<div class="charts">${SERIES.map((series) => html`<${Chart} series=${series} results=${results.toReversed()} />`)}</div>
    <p class="muted small">The open circle is this smear, and the band is the reference interval.</p>
    <div class="card flush" tabindex="0" role="region" aria-label="Earlier results"><table class="broad">
      <thead><tr><th>Collected</th><th>Result</th>${SERIES.map(({ title }) => html`<th class="number">${title}</th>`)}<th>Cells</th></tr></thead>
      <tbody>${results.map((result) => html`<tr>
        <th scope="row" class="nowrap">${result === smear ? html`<b>This smear</b>` : html`<a href=${`${settings.worklist}smears/${result.id}/`}>${minute(result.collected_at)}</a>`}</th>
        <td>${result.flags.message.split(":")[0]} ${result.flags.changes?.map((change) => html`<span class="chip caution">${change}</span>`)}</td>
        ${SERIES.map((series) => html`<td class="number">${series.text(result.differential) || "–"}</td>`)}
        <td>${result !== smear && html`<button class="quiet" onClick=${() => compareWith(`/smears/${result.id}/cells/`)}>Beside today's</button>`}</td>
      </tr>`)}</tbody>
    </table></div>`;
}
