// Preact, the page's settings, and the pieces that the smear's, the camera's and the bulk upload's pages all use.
export const { render, Component } = preact;
export const { useEffect, useLayoutEffect, useRef, useState } = preactHooks;
export const html = htm.bind(preact.h);

export const settings = JSON.parse(document.getElementById("settings").textContent);

const DAY = { day: "numeric", month: "short", year: "numeric" };
const format = (options) => {
  const formatter = new Intl.DateTimeFormat("en-GB", { ...DAY, ...options });
  return (iso) => formatter.format(new Date(iso));
};
export const day = format({ timeZone: "UTC" }); // a date of birth has no zone
export const shortDay = format({ timeZone: settings.timeZone });
export const minute = format({ timeZone: settings.timeZone, hour: "2-digit", minute: "2-digit" });
export const second = format({ timeZone: settings.timeZone, hour: "2-digit", minute: "2-digit", second: "2-digit" });

export const some = (number, thing) => `${number} ${thing}${number === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(100 * share)}%`;
// crypto.randomUUID is missing from pages served without TLS.
export const newId = () => [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
export const sentence = (text) => text[0].toUpperCase() + text.slice(1);
export const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));
export const patientName = (patient) => [patient.family_name, patient.given_name].filter(Boolean).join(", ");

export function Facts({ rows }) {
  return html`<dl class="facts">${rows.filter(Boolean).map(([name, text]) => html`<div><dt>${name}</dt><dd>${text}</dd></div>`)}</dl>`;
}

export function Field({ label, name, hint, as = "input", children, ...attributes }) {
  return html`<div class="field">
    <label for=${name}>${label}</label>
    <${as} id=${name} name=${name} aria-describedby=${hint && `${name}-hint`} ...${attributes}>${children}<//>
    ${hint && html`<p class="muted small" id="${name}-hint">${hint}</p>`}
  </div>`;
}

export function Modal({ title, close, children, ...attributes }) {
  const element = useRef();
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog.showModal();
    return () => dialog.close(); // hands the focus back
  }, []);
  return html`<dialog ref=${element} aria-label=${title} onCancel=${close} ...${attributes}>${children}</dialog>`;
}
