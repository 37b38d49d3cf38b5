// Each image with its overlay: as a grid, and one at a time with pan and zoom.
import { address } from "./api.js";
import { cellName, centre, Outlines } from "./drawing.js";
import { reveal } from "./gallery.js";
import { close, isOpen, open, state } from "./store.js";
import { html, Modal, some, useEffect, useRef, useState } from "./ui.js";

const TROUBLE = { waiting: "Waiting", unusable: "Unusable", failed: "Failed", excluded: "Excluded" };
export const screensPositive = (image) => image.screen >= 0.5;
const title = (image) => image.name + (image.page ? `, page ${image.page + 1}` : "");

/** `pixel` is the size of a screen pixel in the image's, so that labels keep one size. */
function Overlay({ image, cells, size, pixel, labels = true, chosen, onCell }) {
  const label = (cell) => {
    const above = cell.box[1] > 16 * pixel;
    const margin = 3.4 * pixel * cellName(cell).length;
    const x = Math.min(Math.max(centre(cell)[0], margin), image.width - margin);
    return html`<text x=${x} y=${above ? cell.box[1] - 4 * pixel : cell.box[3] + 13 * pixel}>${cellName(cell)}</text>`;
  };
  return html`<image href=${address(`images/${image.id}/picture/?size=${size}`)} width=${image.width} height=${image.height} preserveAspectRatio="none" />
    ${cells.map((cell) => html`<${Outlines} cell=${cell} chosen=${cell.id === chosen} onDblClick=${() => onCell?.(cell)} />`)}
    ${labels && html`<g font-size=${12 * pixel} stroke-width=${3 * pixel}>${cells.map(label)}</g>`}`;
}

function Caption({ image, cells }) {
  const counted = cells.filter((cell) => cell.counted).length;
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
  return html`<figure ref=${figure}>
    <button aria-label="Open ${title(image)}" onClick=${() => open({ kind: "viewer", image: image.id })}>
      <svg class="field-view" viewBox="0 0 ${image.width} ${image.height}">
        ${width > 0 && html`<${Overlay} image=${image} cells=${cells} size="thumbnail" pixel=${(0.9 * image.width) / width} labels=${cells.length <= 15} />`}
      </svg>
    </button>
    <figcaption>${title(image)} <${Caption} image=${image} cells=${cells} /></figcaption>
  </figure>`;
}

/** Images with trouble come first. */
const inOrder = () => state.images.toSorted((a, b) => (a.status === "ok") - (b.status === "ok"));

export function Images({ cells }) {
  const byImage = Map.groupBy(cells, (cell) => cell.image);
  const large = state.images.filter((image) => image.calibration?.layout === "single-cells").length < state.images.length / 2;
  return html`<div class="fields ${large ? "large" : ""}">
    ${inOrder().map((image) => html`<${Thumbnail} key=${image.id} image=${image} cells=${byImage.get(image.id) ?? []} />`)}
  </div>`;
}

export function Viewer({ dialog, cells }) {
  const images = inOrder();
  const index = images.findIndex((each) => each.id === dialog.image);
  const image = images[index];
  const own = cells.filter((cell) => cell.image === image.id);
  const [overlay, setOverlay] = useState(true);
  const go = (step) => images[index + step] && open({ kind: "viewer", image: images[index + step].id });
  const onKeyDown = (event) => event.key.startsWith("Arrow") && go(/Right|Down/.test(event.key) ? 1 : -1);
  return html`<${Modal} class="viewer" title=${title(image)} close=${close} onKeyDown=${onKeyDown}>
    <div class="stack">
      <div class="row">
        <p class="grow"><b>${title(image)}</b> <${Caption} image=${image} cells=${own} /></p>
        <label class="check"><input type="checkbox" checked=${overlay} onChange=${() => setOverlay(!overlay)} />Overlay</label>
        <button aria-label="Previous image" onClick=${() => go(-1)}>←</button>
        <span class="muted">${index + 1} of ${images.length}</span>
        <button aria-label="Next image" onClick=${() => go(1)}>→</button>
        <button onClick=${close}>Close</button>
      </div>
      <${Stage} key=${image.id} image=${image} cells=${overlay ? own : []} chosen=${own.find((cell) => cell.id === dialog.cell)} />
      <div class="row">
        <p class="muted small grow">Scroll to zoom and drag to move. Double-click a cell to relabel it.
          ${image.calibration && ` ${image.calibration.microns_per_pixel.toPrecision(2)} µm a pixel.`}</p>
        ${isOpen() && image.status !== "excluded" && html`<button class="quiet" onClick=${() => open({ kind: "exclude", image })}>Exclude this image</button>`}
      </div>
    </div>
  <//>`;
}

function Stage({ image, cells, chosen }) {
  const svg = useRef();
  const [view, setView] = useState({ x: 0, y: 0, pixel: 1, width: 1, height: 1 });
  const fit = useRef(1);
  useEffect(() => {
    const { width, height } = svg.current.getBoundingClientRect();
    fit.current = Math.max(image.width / width, image.height / height);
    const close = chosen && chosen.tile.side / 300 < fit.current / 2;
    const [x, y] = close ? centre(chosen) : [image.width / 2, image.height / 2];
    setView({ x, y, width, height, pixel: close ? chosen.tile.side / 300 : fit.current });
  }, []);
  const moveTo = (x, y, pixel) =>
    setView({ ...view, pixel, x: Math.min(Math.max(x, 0), image.width), y: Math.min(Math.max(y, 0), image.height) });
  const zoom = (event) => {
    event.preventDefault();
    const box = svg.current.getBoundingClientRect();
    const pixel = Math.min(Math.max(view.pixel * Math.exp(event.deltaY / 500), 0.12), fit.current);
    const shift = view.pixel - pixel; // keeps the point under the pointer still
    moveTo(view.x + shift * (event.clientX - box.x - box.width / 2), view.y + shift * (event.clientY - box.y - box.height / 2), pixel);
  };
  const pan = (event) => event.buttons && moveTo(view.x - event.movementX * view.pixel, view.y - event.movementY * view.pixel, view.pixel);
  const [width, height] = [view.width * view.pixel, view.height * view.pixel];
  return html`<svg ref=${svg} class="field-view" role="img" aria-label="The image, with its cells outlined"
      viewBox="${view.x - width / 2} ${view.y - height / 2} ${width} ${height}" onWheel=${zoom} onPointerMove=${pan}>
    ${view.width > 1 && html`<${Overlay} image=${image} cells=${cells} size="full" pixel=${view.pixel} chosen=${chosen?.id} onCell=${reveal} />`}
  </svg>`;
}
