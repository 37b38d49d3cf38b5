// The form has several buttons. Enter in a box presses the one beside it, and not the first.
document.querySelector("main form").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !event.target.matches("input")) return;
  event.preventDefault();
  event.target.closest(".row")?.querySelector("button").click();
});
