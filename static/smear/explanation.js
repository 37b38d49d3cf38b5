// "How this was measured": each stage of a method as a picture, and the cell's measurements.
import { request } from "../lib/api.js";
import { Facts, html, Modal, settings, useEffect, useState } from "../lib/ui.js";
import { cellName } from "./current.js";
import { Picture } from "./drawing.js";
import { close, state } from "./store.js";

function Stages({ explanation }) {
  return html`${explanation.scope && html`<p class="notice">${explanation.scope}</p>`}
    ${[...Map.groupBy(explanation.stages, (stage) => stage.group)].map(([group, stages]) => html`<section class="stack">
      <h2>${group}</h2>
      <div class="stages">${stages.map(({ title, note, picture }) => html`<figure>
        <img src=${picture} alt="" /><figcaption><b>${title}</b><br /><span class="muted">${note}</span></figcaption>
      </figure>`)}</div>
    </section>`)}`;
}

export function Explanation({ dialog: { cell } }) {
  const [method, setMethod] = useState(state.smear.method);
  const [answers, setAnswers] = useState({});
  useEffect(() => {
    const keep = (answer) => setAnswers((known) => ({ ...known, [method]: answer }));
    if (!answers[method]?.stages) request("GET", `cells/${cell.id}/explanation/?method=${method}`).then(keep, keep);
  }, [method]);
  const answer = answers[method];
  return html`<${Modal} class="wide" title="How this was measured" close=${close}>
    <div class="stack">
      <div class="row">
        <h1 class="grow">How this was measured</h1>
        <button onClick=${close}>Close</button>
      </div>
      <nav class="tabs" aria-label="Method">${Object.entries(settings.methods).map(([name, text]) => html`
        <button aria-current=${name === method ? "page" : null} onClick=${() => setMethod(name)}>${text}${name === state.smear.method && " (this result)"}</button>`)}
      </nav>
      <div class="measured">
        <figure><${Picture} cell=${cell} outlines /><figcaption><b>${cellName(cell)}</b></figcaption></figure>
        ${answer?.stages ? html`<${Facts} rows=${answer.measurements} />` : html`<p class=${answer ? "notice caution" : "muted"} role="status">${answer?.message ?? "Measuring…"}</p>`}
      </div>
      ${answer?.stages && html`<${Stages} explanation=${answer} />`}
    </div>
  <//>`;
}
