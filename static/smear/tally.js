// The manual counter. Eyes stay on the microscope, so it sounds at each hundred.
import { html, settings, useState } from "../lib/ui.js";
import { observations } from "./current.js";
import { observe } from "./edits.js";
import { Form } from "./form.js";
import { forget, keep, kept } from "./kept.js";
import { LABELS } from "./labels.js";
import { close } from "./store.js";

const COUNTED = settings.labels.filter(({ code }) => !["neutrophil", "platelet", "artefact"].includes(code));
const leukocytes = (presses) => presses.filter((code) => LABELS[code].leukocyte).length;

function chime() {
  const audio = new AudioContext();
  const tone = new OscillatorNode(audio, { frequency: 880 });
  tone.connect(new GainNode(audio, { gain: 0.15 })).connect(audio.destination);
  tone.onended = () => audio.close();
  tone.start();
  tone.stop(audio.currentTime + 0.3);
}

/** The count stays in the browser until it is used: a slip of the finger must not refer the smear. */
export function Tally() {
  const saved = observations().get("tally");
  const fresh = () => ({ version: saved?.version ?? 0, presses: Object.entries(saved?.value ?? {}).flatMap(([code, count]) => Array(count).fill(code)) });
  const [draft] = useState(() => kept("tally") ?? fresh());
  const [, redraw] = useState();
  const change = (presses) => {
    if (leukocytes(presses) > leukocytes(draft.presses) && leukocytes(presses) % 100 === 0) chime();
    draft.presses = presses;
    presses.length ? keep("tally", draft) : forget("tally");
    redraw(presses);
  };
  const counts = {};
  for (const code of draft.presses) counts[code] = (counts[code] ?? 0) + 1;
  const onKeyDown = (event) => {
    const label = COUNTED.find(({ code }) => LABELS[code].key === event.key.toLowerCase());
    if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
    if (label) change([...draft.presses, label.code]);
    else if (event.key === "Backspace") change(draft.presses.slice(0, -1));
  };
  const use = (value, text) => {
    observe("tally", value, text, draft.version);
    forget("tally");
  };
  const total = leukocytes(draft.presses);
  const target = settings.targets[draft.presses.some((code) => LABELS[code].blast) ? "blasts" : "usual"];
  const send = async () => {
    if (!total) throw new Error("Count at least one leukocyte.");
    use(counts, `A manual count of ${total} leukocytes`);
  };
  return html`<${Form} class="tally" title="Count by hand" button="Use this count" send=${send} onKeyDown=${onKeyDown}>
    <div class="row" tabindex="-1" autofocus>
      <p class="grow" role="status"><b class="total">${total}</b> of ${target} leukocytes${draft.presses.length > 0 && `. Last: ${LABELS[draft.presses.at(-1)].text}`}</p>
      <button type="button" onClick=${() => change(draft.presses.slice(0, -1))}>Take back <kbd>⌫</kbd></button>
      <button type="button" onClick=${() => (draft.presses.length < 10 || confirm("Throw this count away and start again?")) && change([])}>Start again</button>
    </div>
    <progress max=${target} value=${total} aria-label="Leukocytes counted" />
    <div class="counter">${COUNTED.map(({ code, text }) => html`<button type="button" aria-keyshortcuts=${LABELS[code].key} onClick=${() => change([...draft.presses, code])}>
      <span class="grow">${text} ${LABELS[code].key && html`<kbd>${LABELS[code].key}</kbd>`}</span><b>${counts[code] ?? 0}</b>
    </button>`)}</div>
    <p class="muted small">It replaces the images' differential, and the report says so. Flags that the images raised stay. If you cancel, this browser keeps the count. <kbd>Ctrl Enter</kbd> uses it.</p>
    ${saved?.value && html`<button type="button" class="quiet" onClick=${() => close(use(null, "Withdraw the manual count"))}>Withdraw the manual count</button>`}
  <//>`;
}
