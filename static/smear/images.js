// The images, each with its overlay.
import { address } from "../lib/api.js";
import { html, some, useEffect, useRef, useState } from "../lib/ui.js";
import { cellName } from "./current.js";
import { centre, Outlines } from "./drawing.js";
import { Crosses, Repeats, repeatsOn } from "./repeats.js";
import { cellsOn, regionsOf, Squares } from "./slides.js";
import { attempt, state, takesImages, update } from "./store.js";

const TROUBLE = { waiting: "Waiting", unusable: "Unusable", failed: "Failed", excluded: "Excluded" };
export const screensPositive = (image) => image.screen >= 0.5;
export const imageTitle = (image) => image.name + (image.kind === "region" ? `, region ${image.page}` : image.page ? `, page ${image.page + 1}` : "");
export const pictureAddress = (image, size) => address(`images/${image.id}/picture/?size=${size}`);

/** Images with trouble come first. A slide stands for its regions, but for those with trouble. */
export const imagesInOrder = () => state.images.filter((image) => image.kind !== "region" || ["unusable", "failed"].includes(image.status)).toSorted((a, b) => (a.status === "ok") - (b.status === "ok"));

/** Each cell's class, in SVG. `pixel` is the size of a screen pixel in the image's, so that they keep one size. */
export function Names({ image, cells, pixel, nameOf = cellName }) {
  return html`<g font-size=${12 * pixel} stroke-width=${3 * pixel}>${cells.map((cell) => {
    const margin = 3.4 * pixel * nameOf(cell).length;
    const x = Math.min(Math.max(centre(cell)[0], margin), image.width - margin);
    return html`<text x=${x} y=${cell.box[1] > 16 * pixel ? cell.box[1] - 4 * pixel : cell.box[3] + 13 * pixel}>${nameOf(cell)}</text>`;
  })}</g>`;
}

export function Caption({ image, cells }) {
  const counted = cells.filter((cell) => (cell.counted || cell.selected) && cell.label !== "artefact").length;
  const repeats = repeatsOn(image).length;
  return html`${image.status === "ok" ? html`<span class="muted">· ${some(counted, "cell")}${repeats > 0 && `, and ${repeats} seen in another image`}</span>` : html`<span class="chip caution">${TROUBLE[image.status]}</span>`}
    ${" "}${image.selected && html`<span class="chip plain">Selected cells</span>`} ${(image.kind !== "slide" || image.status === "excluded") && image.message}
    ${image.status === "ok" && image.screen !== null && html`<span class="chip ${screensPositive(image) ? "alert" : ""}">AML screen ${screensPositive(image) ? "positive" : "negative"}</span>`}`;
}

/** A tick that says whether images show cells that someone picked out. */
export function SelectedCells({ images, children }) {
  const ticked = images.every((image) => image.selected);
  const change = () => attempt("POST", "images/selected/", { images: images.map((image) => image.id), selected: !ticked });
  return takesImages() && html`<label class="check" title="Cells that someone picked out raise flags, but give no percentages">
    <input type="checkbox" checked=${ticked} onChange=${change} />${children}
  </label>`;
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
          ${image.kind === "slide" ? html`<${Squares} regions=${regionsOf(image)} />` : cells.map((cell) => html`<${Outlines} cell=${cell} />`)}<${Crosses} image=${image} />
          ${cells.length <= 15 && image.kind !== "slide" && html`<${Names} image=${image} cells=${cells} pixel=${(0.9 * image.width) / width} />`}`}
      </svg>
    </button>
    <figcaption>${imageTitle(image)} <${Caption} image=${image} cells=${cells} /></figcaption>
  </figure>`;
}

export function Images({ cells }) {
  const byImage = Map.groupBy(cells, (cell) => cell.image);
  const large = state.images.filter((image) => image.calibration?.layout === "single-cells").length < state.images.length / 2;
  const titleOf = (id) => imageTitle(state.images.find((image) => image.id === id));
  return html`<${Repeats} titleOf=${titleOf} />
  ${state.images.length > 0 && html`<${SelectedCells} images=${state.images}>All these images are selected cells, and no fair sample to count<//>`}
  <div class="fields ${large && !state.field ? "large" : ""}">
    ${imagesInOrder().map((image) => html`<${Thumbnail} key=${image.id} image=${image} cells=${image.kind === "slide" ? cellsOn(regionsOf(image), cells) : (byImage.get(image.id) ?? [])} />`)}
  </div>`;
}
