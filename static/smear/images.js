// The images, each with its overlay.
import { address } from "./api.js";
import { cellName } from "./current.js";
import { centre, Outlines } from "./drawing.js";
import { state, update } from "./store.js";
import { html, some, useEffect, useRef, useState } from "./ui.js";

const TROUBLE = { waiting: "Waiting", unusable: "Unusable", failed: "Failed", excluded: "Excluded" };
export const screensPositive = (image) => image.screen >= 0.5;
export const imageTitle = (image) => image.name + (image.page ? `, page ${image.page + 1}` : "");
export const pictureAddress = (image, size) => address(`images/${image.id}/picture/?size=${size}`);

/** Images with trouble come first. */
export const imagesInOrder = () => state.images.toSorted((a, b) => (a.status === "ok") - (b.status === "ok"));

/** Each cell's class, in SVG. `pixel` is the size of a screen pixel in the image's, so that they keep one size. */
export function Names({ image, cells, pixel, nameOf = cellName }) {
  return html`<g font-size=${12 * pixel} stroke-width=${3 * pixel}>${cells.map((cell) => {
    const margin = 3.4 * pixel * nameOf(cell).length;
    const x = Math.min(Math.max(centre(cell)[0], margin), image.width - margin);
    return html`<text x=${x} y=${cell.box[1] > 16 * pixel ? cell.box[1] - 4 * pixel : cell.box[3] + 13 * pixel}>${nameOf(cell)}</text>`;
  })}</g>`;
}

export function Caption({ image, cells }) {
  const counted = cells.filter((cell) => cell.counted && cell.label !== "artefact").length;
  return html`${image.status === "ok" ? html`<span class="muted">· ${some(counted, "cell")}</span>` : html`<span class="chip caution">${TROUBLE[image.status]}</span>`}
    ${" "}${image.message}
    ${image.status === "ok" && image.screen !== null && html`<span class="chip ${screensPositive(image) ? "alert" : ""}">AML screen ${screensPositive(image) ? "positive" : "negative"}</span>`}`;
}

function Thumbnail({ image, cells }) {
  const figure = useRef();
  const [width, setWidth] = useState(0); // 0 until it nears the screen
  useEffect(() => {
    const watcher = new IntersectionObserver(
      (entries) => entries.at(-1).isIntersecting && setWidth(entries.at(-1).boundingClientRect.width),
      { rootMargin: "400px" },
    );
    watcher.observe(figure.current);
    return () => watcher.disconnect();
  }, []);
  return html`<figure ref=${figure} class=${image.id === state.field ? "viewed" : ""}>
    <button aria-label="Open ${imageTitle(image)}" onClick=${() => update({ field: image.id })}>
      <svg class="field-view" viewBox="0 0 ${image.width} ${image.height}" aria-hidden="true">
        ${width > 0 && html`<image href=${pictureAddress(image, "thumbnail")} width=${image.width} height=${image.height} preserveAspectRatio="none" />
          ${cells.map((cell) => html`<${Outlines} cell=${cell} />`)}
          ${cells.length <= 15 && html`<${Names} image=${image} cells=${cells} pixel=${(0.9 * image.width) / width} />`}`}
      </svg>
    </button>
    <figcaption>${imageTitle(image)} <${Caption} image=${image} cells=${cells} /></figcaption>
  </figure>`;
}

export function Images({ cells }) {
  const byImage = Map.groupBy(cells, (cell) => cell.image);
  const large = state.images.filter((image) => image.calibration?.layout === "single-cells").length < state.images.length / 2;
  return html`<div class="fields ${large && !state.field ? "large" : ""}">
    ${imagesInOrder().map((image) => html`<${Thumbnail} key=${image.id} image=${image} cells=${byImage.get(image.id) ?? []} />`)}
  </div>`;
}
