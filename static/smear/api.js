// Requests under this smear's address in the API.
import { settings } from "./ui.js";

export class Failure extends Error {
  constructor(status, body) {
    super(status === 401 ? "You are signed out." : (body?.detail ?? "The portal is not answering."));
    this.status = status;
    this.body = body ?? {};
    this.passing = status === 0 || status === 401 || status >= 500; // worth sending again
  }
}

export const address = (path) => settings.api + path;

/** Sends JSON or a form. XMLHttpRequest, because fetch cannot report an upload's progress. */
export function request(method, path, body, onProgress) {
  return new Promise((resolve, reject) => {
    const xhr = new XMLHttpRequest();
    const isForm = body instanceof FormData;
    xhr.open(method, address(path));
    xhr.responseType = "json";
    xhr.timeout = isForm ? 0 : 30_000;
    xhr.setRequestHeader("X-CSRFToken", document.cookie.match(/(?:^|; )csrftoken=([^;]*)/)?.[1] ?? "");
    if (body && !isForm) xhr.setRequestHeader("Content-Type", "application/json");
    if (onProgress) xhr.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    xhr.onloadend = () =>
      xhr.status >= 200 && xhr.status < 300 && xhr.response ? resolve(xhr.response) : reject(new Failure(xhr.status, xhr.response));
    xhr.send(isForm ? body : body && JSON.stringify(body));
  });
}
