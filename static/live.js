// For pages that htmx keeps up to date: never let a stale list pass for a current one.
const offline = document.getElementById("offline");
let shown;

document.addEventListener("htmx:afterRequest", ({ detail }) => {
  if (detail.successful) offline.hidden = true;
});
for (const failure of ["htmx:sendError", "htmx:responseError", "htmx:timeout"]) {
  document.addEventListener(failure, () => (offline.hidden = false));
}
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  const signedOut = detail.xhr.status === 403 || new URL(detail.xhr.responseURL).pathname.startsWith("/sign-in/");
  if (signedOut) location.assign(location.href);
  // An unchanged list stays as it is, so that a click or a selection on it is not lost.
  if (signedOut || detail.serverResponse === shown) detail.shouldSwap = false;
  shown = detail.serverResponse;
});

// Otherwise new controls are deaf for a moment after they appear, and a quick choice is lost.
htmx.config.defaultSettleDelay = 0;
