// Tells a barcode scanner from a typist, or a scan would be read as keys that select and relabel cells.
import { csrfToken } from "../lib/api.js";
import { settings } from "../lib/ui.js";
import { numberWidth } from "./current.js";

const LONE_WAIT = 15; // ms that a key waits for another
const BURST_GAP = 50; // keys closer than this belong together
const STALL = 300; // a scan can pause for this long, as over a remote desktop
const SHORTEST = 4;

let held = [];
let burst = ""; // with its first key, which a slow scanner sends too long before the next to be held
let lastAt = -Infinity;
let timer;

export const isHolding = () => held.length > 0;

function isScan() {
  const number = `\\d{${numberWidth()}}`;
  return isHolding() && burst.length >= SHORTEST && !new RegExp(`^( |(${number},)*${number}[a-z])+$`).test(burst);
}

const longestGap = () => (isScan() ? STALL : BURST_GAP);

/** Holds a printable key back until it is clear that no scanner sent it. Then `press` is called. */
export function hold(event, press) {
  // By when the keys were struck: a busy page gets a typist's all at once.
  const together = event.timeStamp - lastAt < longestGap();
  if (!together) {
    release();
    burst = "";
  }
  held.push(press);
  burst += event.key;
  clearTimeout(timer);
  timer = setTimeout(release, together ? longestGap() : LONE_WAIT);
  lastAt = event.timeStamp;
}

/** Ends the burst. True if it was a scan, whose smear is then opened. */
export function release() {
  const [presses, scanned] = [held, isScan()];
  held = [];
  if (!scanned) {
    for (const press of presses) press();
    return false;
  }
  const form = Object.assign(document.createElement("form"), { method: "post", action: settings.worklist, hidden: true });
  for (const [name, value] of Object.entries({ q: burst, csrfmiddlewaretoken: csrfToken() })) form.append(Object.assign(document.createElement("input"), { name, value }));
  document.body.appendChild(form).submit();
  return true;
}
