// Tells the server when a person is at this page, and takes the page off the screen once their session has ended.
const curtain = document.getElementById("idle");
const warning = document.getElementById("idle-warning");
const ASK_EVERY = 15_000;
const WARNING = 60_000;

let asked = Date.now();
let endsAt = asked + 60_000 * curtain.dataset.minutes - ASK_EVERY;
let touched = false;

for (const type of ["keydown", "pointerdown", "pointermove", "wheel"]) {
  addEventListener(type, (event) => {
    // A page that redraws under a resting pointer gets a move of no distance.
    if (type !== "pointermove" || event.movementX || event.movementY) touched = true;
    if (curtain.open && type === "keydown") event.stopImmediatePropagation(); // no shortcut reaches the hidden page
  }, { capture: true, passive: true });
}
curtain.addEventListener("close", () => document.body.classList.contains("signed-out") && curtain.showModal());

function hide() {
  if (curtain.open) return;
  document.body.classList.add("signed-out");
  const unsaved = !dispatchEvent(new Event("beforeunload", { cancelable: true }));
  if (unsaved) curtain.showModal();
  else location.replace(`${curtain.dataset.signIn}?next=${encodeURIComponent(location.pathname + location.search)}`);
}

async function ask() {
  const headers = touched && !curtain.open ? {} : { "X-Background": "1" };
  [asked, touched] = [Date.now(), false];
  try {
    const { user, seconds } = await (await fetch(curtain.dataset.session, { headers, signal: AbortSignal.timeout(5000) })).json();
    endsAt = String(user) === document.body.dataset.user ? Date.now() + 1000 * Math.max(seconds, 1) : 0;
  } catch {
    // Without an answer, the page goes by the time that it last heard.
  }
}

for (;;) {
  await new Promise((resolve) => setTimeout(resolve, 1000));
  const left = endsAt - Date.now();
  if (left <= 0 || (touched && left < WARNING) || Date.now() - asked > ASK_EVERY) await ask();
  warning.hidden = endsAt - Date.now() > WARNING;
  if (endsAt <= Date.now()) {
    hide();
    if (!curtain.open) break;
  } else if (curtain.open) {
    document.body.classList.remove("signed-out");
    curtain.close();
  }
}
