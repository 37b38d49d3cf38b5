// One of today's classes beside another, the site's reference cells, or the cells of an earlier smear.
import { request } from "../lib/api.js";
import { html, minute, settings } from "../lib/ui.js";
import { Picture } from "./drawing.js";
import { Group, grouped } from "./gallery.js";
import { LABELS } from "./labels.js";
import { state, update } from "./store.js";

const PINNED = "/references/";
const lists = new Map(); // path → cells, a failure, or null while they load

function fetched(path) {
  if (!lists.has(path)) refetch(path);
  return lists.get(path);
}

function refetch(path) {
  lists.set(path, lists.get(path)?.length ? lists.get(path) : null);
  return request("GET", path).catch((failure) => failure).then((answer) => update(void lists.set(path, answer)));
}

export const pinned = () => (Array.isArray(fetched(PINNED)) ? fetched(PINNED) : []);

export async function setPinned(cells, on) {
  try {
    for (const cell of cells) await request(on ? "PUT" : "DELETE", `${PINNED}${cell.id}/`);
  } catch (failure) {
    update({ refusal: failure.message });
  }
  await refetch(PINNED);
}

export const compareWith = (source) => update({ tab: "compare", compared: { ...state.compared, source, other: null } });

function Choose({ label, value, options, onChange }) {
  return html`<select aria-label=${label} value=${value} onChange=${(event) => onChange(event.target.value)}>
    ${options.map(([code, text]) => html`<option value=${code}>${text}</option>`)}
  </select>`;
}

/** Cells of other smears, which can only be looked at. */
function Examples({ path, label }) {
  const all = fetched(path);
  if (!all) return html`<p class="muted" role="status">Loading the cells…</p>`;
  if (!Array.isArray(all)) return html`<p class="notice caution row" role="alert"><span class="grow">${all.message}</span><button onClick=${() => refetch(path)}>Try again</button></p>`;
  const cells = all.filter((cell) => cell.label === label && cell.counted !== false).slice(0, 200);
  const name = LABELS[label].text;
  if (!cells.length) {
    return html`<p class="muted">${path === PINNED ? `No reference cell is pinned for “${name}”. A pathologist pins one by selecting it on a signed smear.` : `That smear has no cell of the class “${name}”.`}</p>`;
  }
  return html`<ul class="tiles examples" aria-label="Examples: ${name}">${cells.map((cell) => html`<li key=${cell.id}>
    <span role="img" aria-label=${name}><${Picture} cell=${cell} /></span>
    ${path === PINNED && settings.user.pins && html`<button onClick=${() => setPinned([cell], false)}>Unpin</button>`}
  </li>`)}</ul>`;
}

export function Compare({ cells }) {
  const groups = grouped(cells);
  const groupOf = (key) => groups.find((group) => group.key === key) ?? { key, label: LABELS[key] && key, title: LABELS[key]?.text ?? "None left", cells: [] };
  // The choice is fixed on first sight, so that a pane does not jump to another class when its last cell is moved.
  state.compared = { source: "today", ...state.compared };
  state.compared.own ??= groups[0]?.key;
  const { source, own = "blast" } = state.compared;
  if (source === "today") state.compared.other ??= groups.find((group) => group.key !== own)?.key;
  const today = source === "today";
  const other = state.compared.other ?? (today ? (own === "lymphocyte" ? "monocyte" : "lymphocyte") : LABELS[own] ? own : "blast");
  const change = (changes) => update({ compared: { ...state.compared, ...changes }, selected: new Set() });
  const special = [...new Set([...groups.map((group) => group.key), own, other])].filter((key) => !LABELS[key]);
  const classes = (counted) => [...(counted ? special : []), ...Object.keys(LABELS)].map((key) => [key, groupOf(key).title + (counted ? ` (${groupOf(key).cells.length})` : "")]);
  const sources = [["today", "This smear"], [PINNED, "Reference cells"], ...state.earlier.map(({ id, collected_at }) => [`/smears/${id}/cells/`, `Earlier: ${minute(collected_at)}`])];
  const head = html`<div class="group-head">
    <${Choose} label="Compare with" value=${source} options=${sources} onChange=${(source) => change({ source, other: null })} />
    <${Choose} label="Class on the right" value=${other} options=${classes(today).filter(([key]) => !today || key !== own)} onChange=${(other) => change({ other })} />
  </div>`;
  return html`<div class="compare">
    <${Group} group=${groupOf(own)} heading=${html`<div class="group-head"><h2>This smear</h2>
      <${Choose} label="Class on the left" value=${own} options=${classes(true)} onChange=${(own) => change({ own, other: today && other !== own ? other : null })} />
    </div>`} />
    ${today ? html`<${Group} group=${groupOf(other)} heading=${head} />` : html`<section class="group foreign" aria-label="For comparison">${head}<${Examples} path=${source} label=${other} /></section>`}
  </div>`;
}
