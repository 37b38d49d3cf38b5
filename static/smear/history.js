// The smear's audit trail.
import { request } from "../lib/api.js";
import { html, second, useEffect, useState } from "../lib/ui.js";
import { state } from "./store.js";

/** One person's run of uploaded files is one row, which lists them. */
function folded(events) {
  const rows = [];
  for (const event of events) {
    const last = rows.at(-1);
    if (event.action !== "image.stored") rows.push(event);
    else if (last?.files && last.actor === event.actor) last.files.push(event);
    else rows.push({ ...event, files: [event] });
  }
  return rows;
}

function Row({ event }) {
  const many = event.files?.length > 1;
  return html`<tr>
    <td class="nowrap">${second(event.at)}</td>
    <td class="nowrap">${event.actor}</td>
    <td class="main">
      ${many
        ? html`<details><summary>Uploaded ${event.files.length} files</summary><div class="changes">${event.files.map((file) => html`<div>${file.summary}</div>`)}</div></details>`
        : event.summary}
      <${event.details.length > 12 ? "details" : "div"} class="changes muted">
        ${event.details.length > 12 && html`<summary>${event.details.length} changes</summary>`}${event.details.join(" ")}
      <//>
      ${event.reason && html`<div class="typed small">Reason: ${event.reason}</div>`}
    </td>
  </tr>`;
}

export function History() {
  const [events, setEvents] = useState();
  useEffect(() => void request("GET", "history/").then(setEvents, setEvents), [state.smear.revision]);
  if (!Array.isArray(events)) return html`<div class="card empty"><p>${events ? `${events.message} Open this tab again to retry.` : "Loading the history…"}</p></div>`;
  return html`<div class="card flush" tabindex="0" role="region" aria-label="History"><table class="events stacks">
    <thead><tr><th>When</th><th>Who</th><th>What</th></tr></thead>
    <tbody>${folded(events).map((event) => html`<${Row} key=${event.id} event=${event} />`)}</tbody>
  </table></div>`;
}
