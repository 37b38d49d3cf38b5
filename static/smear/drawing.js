// A cell's picture, and its outlines.
import { request } from "../lib/api.js";
import { html, pause } from "../lib/ui.js";
import { LABELS } from "./labels.js";
import { fetchSheet, sheetAddress } from "./sheets.js";
import { state, update } from "./store.js";

const points = (ring) => ring.join(" ");
export const centre = ({ box }) => [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2];

let asked = null; // the findings for which outlines were last asked
let asking = false;

/** The cell's outline and then its nucleus's lobes. They are fetched when first needed, being most of a smear's bytes. */
export function ringsOf(cell) {
  if (asked !== state.findings && !asking) {
    [asked, asking] = [state.findings, true];
    request("GET", "outlines/", null, { background: true })
      .then((rings) => (state.rings = rings), () => pause(2000).then(() => (asked = null)))
      .then(() => update(void (asking = false)));
  }
  return state.rings[cell.id];
}

/** SVG in the image's own pixels. */
export function Outlines({ cell, rings = ringsOf(cell), chosen }) {
  const kinds = { blast: LABELS[cell.label].blast, possible: cell.possible_blast, uncounted: !cell.counted, removed: cell.label === "artefact", chosen };
  return rings && html`<g class=${Object.keys(kinds).filter((kind) => kinds[kind]).join(" ")}>
    ${rings.map((ring, index) => html`<polygon class=${index ? "nucleus" : "outline"} points=${points(ring)} />`)}
  </g>`;
}

/** The style that shows a tile's place on its sheet. Every picture spans the same number of microns. */
export function pictureStyle(tile) {
  const { slot, columns, rows } = tile;
  const along = (index, total) => `${(100 * index) / Math.max(total - 1, 1)}%`;
  return sheetAddress(tile) && {
    backgroundImage: `url(${sheetAddress(tile)})`,
    backgroundSize: `${columns * 100}% ${rows * 100}%`,
    backgroundPosition: `${along(slot % columns, columns)} ${along(Math.floor(slot / columns), rows)}`,
  };
}

export function OverPicture({ cell, rings }) {
  const [[x, y], { side }] = [centre(cell), cell.tile];
  return html`<svg viewBox="${x - side / 2} ${y - side / 2} ${side} ${side}" aria-hidden="true"><${Outlines} cell=${cell} rings=${rings} /></svg>`;
}

export function Picture({ cell, outlines }) {
  fetchSheet(cell.tile);
  return html`<span class="picture" style=${pictureStyle(cell.tile)}>${outlines && html`<${OverPicture} cell=${cell} />`}</span>`;
}
