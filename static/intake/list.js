// A preview is only ever that of the file now chosen.
const file = document.getElementById("file");
const preview = document.getElementById("preview");

// Or choosing a corrected file of the same name would be no change.
file.addEventListener("click", () => {
  file.value = "";
  preview.replaceChildren();
});
file.addEventListener("htmx:confirm", (event) => {
  const tooLarge = file.files[0]?.size > Number(file.dataset.maxBytes);
  document.getElementById("too-large").hidden = !tooLarge;
  preview.replaceChildren();
  if (tooLarge) event.preventDefault();
});
// live.js holds back an answer that is the same as the last one.
preview.addEventListener("htmx:beforeSwap", (event) => event.detail.xhr.status === 200 && event.detail.xhr.responseURL === location.href && event.stopPropagation());
