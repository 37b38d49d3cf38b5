// Whole slides. A slide is an image, and so is each region of it that was read; the viewer shows them as one.
import { address } from "../lib/api.js";
import { html, pause, some } from "../lib/ui.js";
import { attempt, state, takesImages, update } from "./store.js";

const TILE = 512;

export const slideOf = (image) => (image.kind === "region" ? state.images.findLast((each) => each.kind === "slide" && each.sha256 === image.sha256) : image);
export const regionsOf = (slide) => state.images.filter((image) => image.kind === "region" && image.sha256 === slide.sha256 && image.status !== "excluded");
export const cornerOf = (image) => image.place?.box.slice(0, 2) ?? [0, 0];

/** The cells of some images, each with its image's `corner` on the slide, and its box moved there. */
export function cellsOn(images, cells) {
  const corners = new Map(images.map((image) => [image.id, cornerOf(image)]));
  return cells.filter((cell) => corners.has(cell.image)).map((cell) => {
    const corner = corners.get(cell.image);
    return { ...cell, corner, box: cell.box.map((edge, index) => edge + corner[index % 2]) };
  });
}

export const regionAt = (regions, [x, y]) => regions.find(({ place: { square } }) => x >= square[0] && x < square[2] && y >= square[1] && y < square[3]);

/** For OpenSeadragon, once the server has the slide at hand. */
export async function tileSource({ id, width, height }, wanted) {
  const top = Math.max(0, Math.ceil(Math.log2(Math.max(width, height) / TILE)));
  const getTileUrl = (level, x, y) => address(`images/${id}/tiles/${top - level}/${x}/${y}/`);
  while (wanted() && (await fetch(getTileUrl(0, 0, 0))).status === 503) await pause(1000);
  return { width, height, tileSize: TILE, minLevel: 0, maxLevel: top, getTileUrl };
}

/** The squares that were read, in SVG. */
export function Squares({ regions }) {
  return html`<g class="squares">${regions.map(({ id, status, place: { square: [x0, y0, x1, y1] } }) => html`
    <rect key=${id} class=${status} x=${x0} y=${y0} width=${x1 - x0} height=${y1 - y0} />`)}</g>`;
}

function Slide({ slide }) {
  const regions = regionsOf(slide);
  const unread = regions.filter((region) => ["unusable", "failed"].includes(region.status)).length;
  const searching = regions.length ? `Counting: ${some(regions.length, "region")} so far, for ${slide.target} leukocytes.` : "Finding the monolayer…";
  const text = slide.status === "waiting" ? searching : (slide.message ?? "The slide could not be read.");
  const short = slide.status !== "waiting" && (slide.status !== "ok" || unread > 0 || state.smear.differential.leukocytes < slide.target || slide.message?.includes("too coarse"));
  return html`<div class="notice row ${short ? "caution" : ""}" role="group" aria-label="Slide">
    <p class="grow"><b>${slide.name}.</b> ${text}${unread > 0 && ` ${some(unread, "region")} could not be used: see Images.`}</p>
    <button onClick=${() => update({ field: slide.id, selected: new Set(), alike: null })}>View the slide</button>
    ${takesImages() && slide.has_more && html`<button disabled=${state.smear.status === "analysing"} onClick=${() => attempt("POST", `images/${slide.id}/more/`)}>Count more</button>`}
  </div>`;
}

export const Slides = () => state.images.filter((image) => image.kind === "slide" && image.status !== "excluded").map((slide) => html`<${Slide} key=${slide.id} slide=${slide} />`);
