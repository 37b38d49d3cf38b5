// Tells a barcode scanner from a typist, or a scan would be read as keys that select and relabel cells.
import { csrfToken } from "./api.js";
import { numberWidth } from "./current.js";
import { settings } from "./ui.js";

const LONE_WAIT = 15; // ms that a key waits for another
const BURST_GAP = 50; // keys closer than this belong together
const SHORTEST = 4;

let held = [];
let lastAt = -Infinity;
let timer;

export const isHolding = () => held.length > 0;

/** Holds a printable key back until it is clear that no scanner sent it. Then `press` is called. */
export function hold(event, press) {
  held.push({ key: event.key, press });
  clearTimeout(timer);
  timer = setTimeout(release, event.timeStamp - lastAt < BURST_GAP ? BURST_GAP : LONE_WAIT);
  lastAt = event.timeStamp;
}

/** Ends the burst. True if it was a scan, whose smear is then opened. */
export function release() {
  const [keys, code] = [held, held.map(({ key }) => key).join("")];
  held = [];
  const number = `\\d{${numberWidth()}}`;
  if (code.length < SHORTEST || new RegExp(`^( |(${number},)*${number}[a-z])+$`).test(code)) {
    for (const { press } of keys) press();
    return false;
  }
  const form = Object.assign(document.createElement("form"), { method: "post", action: settings.worklist, hidden: true });
  for (const [name, value] of Object.entries({ q: code, csrfmiddlewaretoken: csrfToken() })) form.append(Object.assign(document.createElement("input"), { name, value }));
  document.body.appendChild(form).submit();
  return true;
}
