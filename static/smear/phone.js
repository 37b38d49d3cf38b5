// The QR code that opens this smear's camera page on a phone.
import { request } from "../lib/api.js";
import { html, Modal, settings, some, useEffect, useState } from "../lib/ui.js";
import { Heading } from "./form.js";
import { close, open, state } from "./store.js";

/** On a phone, it goes straight to the camera page. */
export const UsePhone = () => (matchMedia("(pointer: coarse) and (max-width: 600px)").matches
  ? html`<a class="button" href=${settings.camera}>Use the camera</a>`
  : html`<button onClick=${() => open({ kind: "pairing" })}>Use a phone…</button>`);

export function Pairing() {
  const [{ code, failure, old }, setAnswer] = useState({});
  const [before] = useState(state.images.length);
  const ask = () => request("POST", "camera/code/").then((code) => setAnswer({ code }), (failure) => setAnswer({ failure }));
  useEffect(() => void ask(), []);
  useEffect(() => {
    const timer = code && setTimeout(() => setAnswer({ old: true }), 1000 * code.seconds);
    return () => clearTimeout(timer);
  }, [code]);
  const added = state.images.length - before;
  return html`<${Modal} title="Use a phone" close=${close}><div class="stack">
    <${Heading} title="Use a phone" />
    ${failure && html`<p class="notice caution" role="alert">${failure.message}</p>`}
    ${old && html`<p class="notice">The code has run out.</p>`}
    ${code && html`<a class="qr" href=${code.link}><img src=${code.picture} alt="QR code that opens the camera page" /></a>
      <p>Scan it with the phone's camera. It works once, within ${some(code.seconds / 60, "minute")}, and lets that phone add photos to this smear in your name, and nothing else.</p>
      ${code.own && html`<p class="muted small">The phone warns of the certificate at first. Its fingerprint is in the terminal where the portal was started.</p>`}`}
    <div class="row buttons"><span class="grow" role="status">${added > 0 && `${some(added, "image")} added`}</span>
      <button onClick=${ask}>New code</button><button class="primary" onClick=${close}>Close</button></div>
  </div><//>`;
}
