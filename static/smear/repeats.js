// Cells that several images show: the view that counts, beside the one that was dropped.
import { html, some, useState } from "../lib/ui.js";
import { cellName, cellsById } from "./current.js";
import { Picture } from "./drawing.js";
import { attempt, state, takesImages } from "./store.js";

const AT_ONCE = 60;
let grouped = {};

/** The dropped views on an image. */
export function repeatsOn(image) {
  if (grouped.from !== state.repeats) grouped = { from: state.repeats, byImage: Map.groupBy(state.repeats, (view) => view.image) };
  return grouped.byImage.get(image.id) ?? [];
}

/** Crosses out an image's dropped views, in SVG. */
export function Crosses({ image }) {
  return repeatsOn(image).map(({ box: [x0, y0, x1, y1] }) => html`<path class="repeat" d="M${x0} ${y0}H${x1}V${y1}H${x0}ZL${x1} ${y1}" />`);
}

export function Repeats({ titleOf }) {
  const [shown, setShown] = useState(0);
  const views = state.repeats;
  if (!views.length) return null;
  const View = ({ cell, verdict }) => html`<figure>
    <${Picture} cell=${cell} /><figcaption><b>${verdict}:</b> ${cellName(cell)}<br /><span class="muted">${titleOf(cell.image)}</span></figcaption>
  </figure>`;
  return html`<details class="notice" onToggle=${(event) => setShown(event.target.open ? AT_ONCE : 0)}>
    <summary>${some(views.length, "repeated view")} dropped, so that each cell counts once</summary>
    <ul class="repeats">${views.slice(0, shown).map((view) => {
      const kept = cellsById().get(view.repeats);
      return html`<li key=${view.id}>
        ${kept && View({ cell: kept, verdict: "Kept" })}${View({ cell: view, verdict: "Dropped" })}
        ${takesImages() && html`<button class="quiet" onClick=${() => attempt("POST", `repeats/${view.id}/count/`)}>Two cells: count both</button>`}
      </li>`;
    })}</ul>
    ${shown < views.length && html`<button class="quiet" onClick=${() => setShown(shown + AT_ONCE)}>Show more</button>`}
  </details>`;
}
