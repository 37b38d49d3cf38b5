// The keyboard, and the map of it that "?" shows.
import { html, Modal } from "../lib/ui.js";
import { currentCells, numberOf, numberWidth } from "./current.js";
import { redo, toggleMark, undo } from "./edits.js";
import { reveal, unshown } from "./gallery.js";
import { LABELS } from "./labels.js";
import { hold, isHolding, release } from "./scanner.js";
import { choose, isSelectionInSight, move, relabelSelected, select, selectAlike, selectClass, selectedCells, takeAlike } from "./selection.js";
import { look } from "./shown.js";
import { startSigning } from "./signing.js";
import { close, drawNow, isOpen, open, prefer, say, state, TILE, update } from "./store.js";
import { stepField, toggleViewer } from "./viewer.js";

const whenOpen = (run) => (key, event) => isOpen() && !event.repeat && run(key, event);
const onSelection = (run) => whenOpen(() => isSelectionInSight() && run());
const dialog = (kind) => whenOpen(() => open({ kind }));

function typeDigit(digit, event) {
  if (event.repeat) return;
  const [, adding, digits] = `${state.typed ?? ""}${digit}`.match(/^(,?)(\d*)$/);
  const cell = digits.length >= numberWidth() && currentCells().find((each) => numberOf(each) === digits);
  update({ typed: digits.length < numberWidth() ? adding + digits : "" });
  if (cell) choose(cell.id, { toggle: Boolean(adding) });
  else if (!adding) select([]); // half a number must not leave the last cell under the next key
}

export function showMore() {
  look();
  const [next] = unshown();
  if (next) reveal(next, { select: false, block: "start" });
  else say("Every cell has been shown.");
}

// What the map shows, what it does, the keys as `nameOf` spells them, and the action.
const KEYS = {
  Select: [
    ["00 – 99", "The cell with that number", "0 1 2 3 4 5 6 7 8 9", typeDigit],
    [",", "Add the next number to the selection", ",", () => update({ typed: "," })],
    ["← → ↑ ↓ Home End", "Move; with Shift, select a range", "ArrowLeft ArrowRight ArrowUp ArrowDown Home End", (key, event) => move(key, event.shiftKey)],
    ["Ctrl A", "The whole class", "Ctrl+a", selectClass],
    ["I", "Cells like this one", "i", selectAlike],
    ["[ ]", "Fewer or more of those", "[ ]", (key) => state.alike && takeAlike(state.alike.ids, state.alike.count + (key === "]" ? 1 : -1))],
    ["Esc", "Clear the selection", "Escape", () => (document.activeElement.closest(".palette") ? choose(state.cursor, {}) : select([]))],
  ],
  Edit: [
    ["A", "Attributes, and the classes without a key", "a", () => document.querySelector(".palette .toggle")?.focus()],
    ["*", "Print on the report", "*", onSelection(() => toggleMark(selectedCells(), "printed"))],
    ["Delete", "Not a cell", "Delete", onSelection(() => relabelSelected("artefact"))],
    ["Ctrl Z", "Undo", "Ctrl+z", whenOpen(undo)],
    ["Ctrl Y", "Redo", "Ctrl+y Ctrl+Shift+z", whenOpen(redo)],
    ["G", "Grade red cells and platelets", "g", dialog("grading")],
    ["C", "Comment", "c", dialog("comment")],
    ["W", "Count by hand", "w", dialog("tally")],
  ],
  "Look and finish": [
    ["Space", "The next cells that you have not seen", "Space", (key, event) => event.repeat || showMore()],
    ["+ −", "Larger or smaller pictures", "+ = -", (key) => prefer({ tile: Math.min(Math.max(state.tile + (key === "-" ? -2 : 2) * TILE.step, TILE.min), TILE.max) })],
    ["H", "Outlines", "h", () => prefer({ outlines: !state.outlines })],
    ["F", "The field viewer", "f", toggleViewer],
    ["PgUp PgDn", "In the viewer: the previous or next image", "PageUp PageDown", (key) => stepField(key === "PageUp" ? -1 : 1)],
    ["Q", "Refer to a pathologist", "q", dialog("refer")],
    ["Enter", "Sign; there, Shift Enter signs and opens the next smear", "Enter", whenOpen(startSigning)],
    ["?", "This map", "?", () => open({ kind: "keys" })],
  ],
};
const LABEL_KEYS = Object.values(LABELS).filter((label) => label.key);
const ACTIONS = new Map([
  ...Object.values(KEYS).flat().flatMap(([, , keys, run]) => keys.split(" ").map((key) => [key, run])),
  ...LABEL_KEYS.map(({ key, code }) => [key, onSelection(() => relabelSelected(code))]),
]);

/** A letter with Shift is another key, which keeps a scanner's capitals harmless. Caps Lock changes nothing. */
function nameOf({ key, ctrlKey, metaKey, altKey, shiftKey }) {
  const letter = /^[a-z]$/i.test(key);
  if (altKey && !ctrlKey && letter) return ""; // Ctrl with Alt is AltGr, which some layouts need for brackets
  return `${(ctrlKey && !altKey) || metaKey ? "Ctrl+" : ""}${letter && shiftKey ? "Shift+" : ""}${letter ? key.toLowerCase() : key === " " ? "Space" : key}`;
}

export function onKey(event) {
  const { target, key } = event;
  if (!state.smear || document.querySelector("dialog[open]") || ["Shift", "CapsLock"].includes(key)) return;
  if (target.matches("textarea, input:not([type=checkbox], [type=radio], [type=range])")) return;
  const name = nameOf(event);
  const printable = key.length === 1 && !name.startsWith("Ctrl");
  if (printable && !state.keys && key !== " ") return;
  if (!printable && isHolding() && release()) return event.preventDefault();
  // Controls keep the keys that work them, and the browser those that have no use here.
  const native =
    (/^(Space|Enter)$/.test(name) && target.matches("button, a, input, select, summary")) ||
    (/^(Arrow|Home|End)/.test(name) && (event.altKey || target.matches("select, input[type=range], input[type=radio], [role=region], aside") || !document.querySelector(".tile"))) ||
    (name.startsWith("Page") && !state.field) ||
    (name === "Space" && !unshown().length && target === document.body);
  const run = ACTIONS.get(name);
  if ((native && !isHolding()) || !(run || printable)) return;
  event.preventDefault();
  const press = () => {
    drawNow();
    if (state.dialog) return; // a key just before this one opened it
    if (state.typed && run !== typeDigit) update({ typed: "" });
    run?.(key, event);
  };
  if (printable && !event.repeat) hold(event, press);
  else press();
}

const Rows = ({ title, rows }) => html`<section><h2>${title}</h2><dl>${rows.map(([keys, text]) => html`<dt><kbd>${keys}</kbd></dt><dd>${text}</dd>`)}</dl></section>`;

export function KeyMap() {
  return html`<${Modal} title="Keys" class="wide" close=${close}><div class="stack">
    <div class="row"><h1 class="grow">Keys</h1><button onClick=${close}>Close</button></div>
    <div class="key-map">
      <${Rows} title="Relabel the selected cells" rows=${LABEL_KEYS.map(({ key, text }) => [key, text])} />
      ${Object.entries(KEYS).map(([title, rows]) => html`<${Rows} title=${title} rows=${rows} />`)}
    </div>
    <p class="muted">A scanned barcode opens its smear.</p>
    <label class="check"><input type="checkbox" checked=${state.keys} onChange=${() => prefer({ keys: !state.keys })} />Letters, digits and signs are shortcuts</label>
  </div><//>`;
}
