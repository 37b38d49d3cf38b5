// Keeps the alert about calls up to date, on every page.
const alert = document.getElementById("call-alert");
const [list, failure] = alert.children;
const title = document.title;
let shown;

function show(markup) {
  if (markup !== shown) list.innerHTML = shown = markup; // an unchanged alert keeps its focus
  document.title = list.children.length ? `Phone now! ${title}` : title;
}

async function poll() {
  const response = await fetch(alert.dataset.source, { headers: { "X-Background": "1" }, redirect: "manual", signal: AbortSignal.timeout(20_000) }).catch(() => null);
  if (response?.ok) show(await response.text());
  else if (response?.type === "opaqueredirect" || [401, 403].includes(response?.status)) show(""); // signed out, so no patient is named
}

alert.addEventListener("submit", async (event) => {
  event.preventDefault();
  const headers = { "X-CSRFToken": document.cookie.match(/(?:^|; )csrftoken=([^;]*)/)?.[1] ?? "" };
  const response = await fetch(event.target.action, { method: "POST", headers, body: new FormData(event.target) }).catch(() => null);
  failure.hidden = Boolean(response?.ok);
  poll();
});

// What else sticks to the top of the page makes room.
new ResizeObserver(() => document.documentElement.style.setProperty("--alert", `${alert.offsetHeight}px`)).observe(alert);
addEventListener("calls-changed", poll);
setInterval(poll, 5000);
poll();
