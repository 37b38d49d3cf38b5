// Posts the QR code's secret, and leaves it out of the browser's history.
const form = document.getElementById("pair");
form.elements.code.value = location.hash.slice(1);
history.replaceState(null, "", location.pathname);
form.submit();
