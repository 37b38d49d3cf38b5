// The field viewer, beside the gallery. The two share one selection.
import { html, useEffect, useLayoutEffect, useState } from "../lib/ui.js";
import { cellName, cellsById, numberOf } from "./current.js";
import { centre, Outlines } from "./drawing.js";
import { addCell } from "./edits.js";
import { Caption, imagesInOrder, imageTitle, Names, SelectedCells } from "./images.js";
import { Crosses, repeatsOn } from "./repeats.js";
import { choose, modifiers, relabelSelected, select } from "./selection.js";
import { cellsOn, cornerOf, regionAt, regionsOf, slideOf, Squares } from "./slides.js";
import { Stage } from "./stage.js";
import { attempt, isOpen, open, state, takesImages, update } from "./store.js";

const CLOSE_UP = 300; // screen pixels across a square of a slide
const TOOLS = {
  select: ["Select", ""],
  add: ["Add a cell", "Click the middle of a missed cell."],
  read: ["Read here", "Click where the slide should be read too. Its cells raise flags, but stay out of the count."],
  ruler: ["Ruler", "Click one end, then the other."],
};

/** The one of these images that is in the viewer. A region that is not among them is seen on its slide. */
function viewed(images) {
  const field = state.images.find((image) => image.id === state.field);
  return images.includes(field) ? field : slideOf(field);
}

export function stepField(step) {
  const images = imagesInOrder();
  const next = images[images.indexOf(viewed(images)) + step];
  if (next) update({ field: next.id, selected: new Set(), alike: null });
}

export function toggleViewer() {
  update({ field: state.field ? null : (cellsById().get(state.cursor)?.image ?? imagesInOrder()[0]?.id) });
}

function cellAt(cells, [x, y]) {
  const distance = (cell) => Math.hypot(centre(cell)[0] - x, centre(cell)[1] - y);
  return cells.filter(({ box }) => x >= box[0] && x <= box[2] && y >= box[1] && y <= box[3]).sort((a, b) => distance(a) - distance(b))[0];
}

/** A round length of at most 120 screen pixels. */
function ScaleBar({ micronsAPixel }) {
  const decade = 10 ** Math.floor(Math.log10(120 * micronsAPixel));
  const microns = [5, 2, 1].map((digit) => digit * decade).find((length) => length <= 120 * micronsAPixel);
  return html`<span class="scale-bar" style=${{ width: `${microns / micronsAPixel}px` }}>${microns < 1000 ? `${Number(microns.toPrecision(1))} µm` : `${microns / 1000} mm`}</span>`;
}

export function Viewer({ cells }) {
  const images = imagesInOrder();
  const image = viewed(images);
  const whole = slideOf(image); // everything below is in its pixels
  const parts = whole.kind === "slide" ? regionsOf(whole) : [image];
  const own = cellsOn(parts, cells);
  const scale = whole.calibration?.microns_per_pixel;
  const [overlay, setOverlay] = useState(true);
  const [chosenTool, setTool] = useState("select");
  const [ends, setEnds] = useState([]);
  const offered = { add: isOpen() && image.status === "ok", read: takesImages() && whole.kind === "slide" && whole.status === "ok" };
  const tools = Object.keys(TOOLS).filter((name) => offered[name] ?? true);
  const tool = tools.includes(chosenTool) ? chosenTool : "select";
  const current = state.selected.has(state.cursor) ? cellsById().get(state.cursor) : null;
  useLayoutEffect(() => void (current && update({ field: current.image })), [current?.id]);
  useEffect(() => document.querySelector(".bench").scrollIntoView(), []);
  useEffect(() => setEnds([]), [image.id, tool]);

  const show = (cell, how) => (state.tab === "cells" ? choose(cell.id, { ...how, focus: false }) : update({ selected: new Set([cell.id]), cursor: cell.id, alike: null }));
  const onPoint = (point, event) => {
    const cell = cellAt(own, point);
    const inside = point[0] >= 0 && point[1] >= 0 && point[0] <= whole.width && point[1] <= whole.height;
    const part = whole.kind === "slide" ? regionAt(parts, point) : image;
    if (tool === "ruler") setEnds(ends.length === 1 ? [...ends, point] : [point]);
    else if (["add", "read"].includes(tool) && takesImages() && inside && !part) attempt("POST", `images/${whole.id}/regions/`, { x: Math.floor(point[0]), y: Math.floor(point[1]) });
    else if (tool === "add" && inside && part) addCell(part, point.map((at, axis) => at - cornerOf(part)[axis]), show);
    else if (cell) show(cell, { toggle: modifiers(event).toggle || event.shiftKey });
    else select([]);
  };
  const length = ends.length === 2 && Math.hypot(ends[0][0] - ends[1][0], ends[0][1] - ends[1][1]);
  const measured = length !== false && (scale ? `${(length * scale).toFixed(1)} µm` : `${Math.round(length)} pixels`);
  const inSight = (view) => own.filter(({ box }) => box[2] > view.x && box[3] > view.y && box[0] < view.x + view.width && box[1] < view.y + view.height);
  // Close up, the edges of the squares that were read only cut through cells, unless one is about to be added.
  const squares = (view) => parts.filter(({ status, place: { square } }) => status !== "ok" || tool in offered || (square[2] - square[0]) / view.pixel < CLOSE_UP);
  const outlines = (view) => overlay && html`<g>
    ${whole.kind === "slide" && html`<${Squares} regions=${squares(view)} />`}
    ${inSight(view).map((cell) => html`<g key=${cell.id} transform="translate(${cell.corner})"><${Outlines} cell=${cell} chosen=${state.selected.has(cell.id)} /></g>`)}
    ${parts.filter((part) => repeatsOn(part).length).map((part) => html`<g transform="translate(${cornerOf(part)})"><${Crosses} image=${part} /></g>`)}
  </g>`;
  const named = (view) => inSight(view).filter((cell) => overlay && ((cell.box[2] - cell.box[0]) / view.pixel > 45 || own.length < 12 || state.selected.has(cell.id)));
  const removable = isOpen() && own.some((cell) => state.selected.has(cell.id) && cell.label !== "artefact");
  const focus = own.find((cell) => cell.id === current?.id)?.box ?? image.place?.square;

  return html`<section class="card viewer tool-${tool}" aria-label="Field viewer">
    <div class="row">
      <p class="grow"><b>${imageTitle(image)}</b> <${Caption} image=${image} cells=${own} /></p>
      <button aria-label="Previous image" aria-keyshortcuts="PageUp" onClick=${() => stepField(-1)}>←</button>
      <span class="muted nowrap">${images.indexOf(image) + 1} of ${images.length}</span>
      <button aria-label="Next image" aria-keyshortcuts="PageDown" onClick=${() => stepField(1)}>→</button>
      <button aria-keyshortcuts="f" onClick=${toggleViewer}>Close</button>
    </div>
    <div class="row choices-row">
      ${tools.map((name) => html`<button class="toggle" aria-pressed=${name === tool} onClick=${() => setTool(name)}>${TOOLS[name][0]}</button>`)}
      <label class="check"><input type="checkbox" checked=${overlay} onChange=${() => setOverlay(!overlay)} />Overlay</label>
      <${SelectedCells} images=${[image]}>Selected cells<//>
      <span class="grow"></span>
      ${removable && html`<button class="quiet" aria-keyshortcuts="Delete" onClick=${() => relabelSelected("artefact")}>Not a cell</button>`}
      ${takesImages() && image.status !== "excluded" && html`<button class="quiet" onClick=${() => open({ kind: "exclude", image })}>Exclude this ${image.kind === "page" ? "image" : image.kind}…</button>
        <button class="quiet" onClick=${() => open({ kind: "misfiled", image: whole })}>Move to another smear…</button>`}
    </div>
    <${Stage} image=${whole} focus=${focus} onPoint=${onPoint}>${(view) => html`
      <svg class="field-view" viewBox="${view.x} ${view.y} ${view.width} ${view.height}" preserveAspectRatio="none" aria-hidden="true">
        ${outlines(view)}
        <${Names} image=${whole} cells=${named(view)} pixel=${view.pixel} nameOf=${(cell) => `${numberOf(cell)} ${cellName(cell)}`} />
        ${ends.map(([x, y]) => html`<circle class="ruler" cx=${x} cy=${y} r=${3 * view.pixel} />`)}
        ${measured && html`<polyline class="ruler" points=${ends.join(" ")} />
          <text x=${(ends[0][0] + ends[1][0]) / 2} y=${(ends[0][1] + ends[1][1]) / 2 - 8 * view.pixel} font-size=${13 * view.pixel} stroke-width=${3 * view.pixel}>${measured}</text>`}
      </svg>
      <span class="hint" role="status">${measured || TOOLS[tool][1]}</span>
      ${scale && html`<${ScaleBar} micronsAPixel=${scale * view.pixel} />`}`}<//>
  </section>`;
}
