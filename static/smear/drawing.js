// A cell's picture, and its outlines.
import { sheetAddress } from "./sheets.js";
import { html, LABELS } from "./ui.js";

const points = (ring) => ring.join(" ");
export const centre = ({ box }) => [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2];
export const cellName = (cell) => (cell.possible_blast ? "Possible blast" : LABELS[cell.label].text);

/** SVG in the image's own pixels. */
export function Outlines({ cell, chosen, ...attributes }) {
  const kinds = { blast: LABELS[cell.label].blast, possible: cell.possible_blast, uncounted: !cell.counted, chosen };
  return html`<g class=${Object.keys(kinds).filter((kind) => kinds[kind]).join(" ")} ...${attributes}>
    <polygon class="outline" points=${points(cell.outline)} />
    ${cell.nucleus.map((lobe) => html`<polygon class="nucleus" points=${points(lobe)} />`)}
  </g>`;
}

/** The cell's place on its sheet. Every picture spans the same number of microns. */
export function Picture({ cell, outlines }) {
  const { sheet, slot, columns, rows, side } = cell.tile;
  const along = (index, total) => `${(100 * index) / Math.max(total - 1, 1)}%`;
  const style = {
    backgroundImage: `url(${sheetAddress(sheet)})`,
    backgroundSize: `${columns * 100}% ${rows * 100}%`,
    backgroundPosition: `${along(slot % columns, columns)} ${along(Math.floor(slot / columns), rows)}`,
  };
  const [x, y] = centre(cell);
  return html`<svg class="picture" style=${style} viewBox="${x - side / 2} ${y - side / 2} ${side} ${side}" aria-hidden="true">
    ${outlines && html`<${Outlines} cell=${cell} />`}
  </svg>`;
}
