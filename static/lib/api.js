// Requests to the API. A path lies under this smear's address, or with a leading slash under the API's root.
import { settings } from "./ui.js";

class Failure extends Error {
  constructor(status, body) {
    super(status === 401 ? "You are signed out." : (body?.detail ?? (status === 500 ? "The portal met an error." : "The portal is not answering.")));
    this.status = status;
    this.body = body ?? {};
    // Worth sending again. The CSRF token changes at each sign-in, so one can be outdated on its way.
    this.passing = [0, 401, 408, 429].includes(status) || status >= 500 || (status < 300 && !body) || /^CSRF/.test(this.message);
  }
}

export const address = (path) => (path.startsWith("/") ? settings.apiRoot + path.slice(1) : settings.api + path);
export const csrfToken = () => document.cookie.match(/(?:^|; )csrftoken=([^;]*)/)?.[1] ?? "";

/** Tells the portal that a page is going, in a request that outlasts it. */
export const leave = (path) => fetch(address(path), { method: "DELETE", keepalive: true, headers: { "X-CSRFToken": csrfToken() } }).catch(() => {});

/** Sends JSON or a form. XMLHttpRequest, because fetch cannot report an upload's progress. */
export function request(method, path, body, { onProgress, background, key } = {}) {
  return new Promise((resolve, reject) => {
    const xhr = new XMLHttpRequest();
    const isForm = body instanceof FormData;
    xhr.open(method, address(path));
    xhr.responseType = "json";
    xhr.timeout = isForm ? 0 : 30_000;
    xhr.setRequestHeader("X-CSRFToken", csrfToken());
    xhr.setRequestHeader("X-User", settings.user.id);
    if (background) xhr.setRequestHeader("X-Background", "1");
    if (key) xhr.setRequestHeader("Idempotency-Key", key);
    if (body && !isForm) xhr.setRequestHeader("Content-Type", "application/json");
    if (onProgress) xhr.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    xhr.onloadend = () =>
      xhr.status === 204 || (xhr.status >= 200 && xhr.status < 300 && xhr.response) ? resolve(xhr.response) : reject(new Failure(xhr.status, xhr.response));
    xhr.send(isForm ? body : body && JSON.stringify(body));
  });
}
