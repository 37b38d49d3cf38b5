// One image or whole slide in OpenSeadragon. Everything outside speaks in the image's own pixels.
import { html, settings, useEffect, useRef, useState } from "../lib/ui.js";
import { pictureAddress } from "./images.js";
import { tileSource } from "./slides.js";

const PAN = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ZOOM = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 };
let library;

const loadLibrary = () =>
  (library ??= new Promise((onload, onerror) => document.head.append(Object.assign(document.createElement("script"), { src: settings.openSeadragon, onload, onerror }))).catch((error) => {
    library = null;
    throw error;
  }));

/** `focus` is a box to keep in sight. `onPoint` gets a click's place and event. `children(view)` draws over the image. */
export function Stage({ image, focus, onPoint, children }) {
  const element = useRef();
  const latest = useRef();
  const [viewer, setViewer] = useState();
  const [view, setView] = useState(); // x, y, width, height, and the size of a screen pixel
  const [failed, setFailed] = useState(false);
  const isSlide = image.kind === "slide";
  latest.current = { image, onPoint };

  useEffect(() => {
    let made, gone;
    loadLibrary().then(() => {
      if (gone) return;
      made = OpenSeadragon({
        element: element.current, drawer: "canvas", showNavigationControl: false, keyboardNavEnabled: false, animationTime: 0.25, imageLoaderLimit: 3,
        maxZoomPixelRatio: 8, minZoomImageRatio: 1, visibilityRatio: 0.6, gestureSettingsMouse: { clickToZoom: false, dblClickToZoom: false },
      });
      Object.assign(made.canvas, { role: "application", ariaLabel: "The image. Arrows move it, + and − zoom, and Enter clicks in the middle." });
      const follow = () => {
        if (!made.world.getItemCount()) return;
        const { x, y, width, height } = made.viewport.getBounds(true).times(latest.current.image.width);
        setView({ x, y, width, height, pixel: width / made.viewport.getContainerSize().x });
      };
      for (const event of ["open", "viewport-change"]) made.addHandler(event, follow);
      for (const event of ["open-failed", "tile-load-failed"]) made.addHandler(event, () => setFailed(true));
      made.addHandler("canvas-click", ({ quick, position, originalEvent }) => {
        const { x, y } = made.viewport.pointFromPixel(position, true).times(latest.current.image.width);
        if (quick) latest.current.onPoint([x, y], originalEvent);
      });
      setViewer(made);
    }, () => setFailed(true));
    return () => {
      gone = true;
      made?.destroy();
    };
  }, []);

  useEffect(() => {
    setView(null);
    setFailed(false);
    if (!viewer) return;
    if (!isSlide) return void viewer.open({ type: "image", url: pictureAddress(image, "full"), buildPyramid: false });
    let wanted = true;
    viewer.close();
    tileSource(image, () => wanted).then((source) => wanted && viewer.open(source), () => wanted && setFailed(true));
    return () => (wanted = false);
  }, [viewer, image.id]);

  useEffect(() => {
    if (!view || !focus) return;
    const [x0, y0, x1, y1] = focus;
    const inSight = x0 >= view.x && y0 >= view.y && x1 <= view.x + view.width && y1 <= view.y + view.height;
    if ((x1 - x0) / view.pixel < 30) viewer.viewport.zoomTo(viewer.viewport.getZoom() * (90 * view.pixel) / (x1 - x0));
    else if (inSight) return;
    viewer.viewport.panTo(new OpenSeadragon.Point(x0 + x1, y0 + y1).divide(2 * image.width)).applyConstraints();
  }, [Boolean(view), `${focus}`]);

  const zoom = (factor) => viewer?.viewport.zoomBy(factor).applyConstraints();
  const onKeyDown = (event) => {
    if (!view || event.target !== viewer.canvas || event.ctrlKey || event.metaKey) return;
    const stride = (event.shiftKey ? 4 : 40) * view.pixel / image.width;
    if (PAN[event.key]) viewer.viewport.panBy(new OpenSeadragon.Point(...PAN[event.key]).times(stride));
    else if (ZOOM[event.key]) zoom(ZOOM[event.key]);
    else if (event.key === "Enter") onPoint(Object.values(viewer.viewport.getCenter().times(image.width)), event);
    else return;
    event.preventDefault();
    event.stopPropagation();
  };
  return html`<div class="stage" onKeyDownCapture=${onKeyDown}>
    <div class="canvas" ref=${element}></div>
    ${view && (!failed || isSlide) ? children(view) : !failed && html`<p class="notice">Loading the image…</p>`}
    ${failed && html`<p class="notice caution ${view && isSlide ? "aside" : ""}" role="alert">${isSlide ? "Part of this slide" : "This image"} could not be loaded. Reload the page to try again.</p>`}
    <div class="zoom">
      <button aria-label="Zoom in" onClick=${() => zoom(1.5)}>+</button><button aria-label="Zoom out" onClick=${() => zoom(1 / 1.5)}>−</button>
      <button onClick=${() => viewer?.viewport.goHome()}>Fit</button>
    </div>
  </div>`;
}
