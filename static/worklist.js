// The worklist's keys, and a reminder of work that this browser still holds.
const search = document.querySelector("#search input[name=q]");
const rows = () => [...document.querySelectorAll("#list a.cover")];
const MOVES = { ArrowDown: 1, ArrowUp: -1 };

// A barcode scanner types wherever the focus is, and ends with Enter.
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("dialog") || (event.target !== search && event.target.matches("input, textarea, select"))) return;
  if (MOVES[event.key] && rows().length) {
    event.preventDefault();
    const at = rows().indexOf(document.activeElement) + MOVES[event.key];
    (at < 0 ? search : rows()[at])?.focus();
  } else if (/^[\p{L}\p{N}]$/u.test(event.key) && event.target !== search) {
    search.focus();
    search.select();
  }
});

const unsent = document.getElementById("unsent");
let stored = [];
try {
  stored = Object.keys(localStorage);
} catch {
  // A browser whose storage is blocked holds nothing.
}
const held = stored.map((key) => key.split(" ")).filter(([app, user]) => app === "wbc" && user === unsent.dataset.user);
for (const smear of new Set(held.map(([, , smear]) => smear))) {
  unsent.append(" ", Object.assign(document.createElement("a"), { href: `smears/${smear}/`, textContent: `smear ${smear}` }));
  unsent.hidden = false;
}
