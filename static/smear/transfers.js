// Sending a large file in parts. After a dropped connection, or when it is dropped in again, it goes on where it was.
import { request } from "../lib/api.js";
import { pause } from "../lib/ui.js";

const PART = 16 * 2 ** 20;
const STILL_STORING = [0, 503, 504]; // a request times out long before 10 GB have reached a distant store

const keyOf = ({ name, size, lastModified }) => `${size}-${Math.abs(lastModified)}-${[...name].reduce((sum, letter) => (31 * sum + letter.codePointAt(0)) >>> 0, 0)}`;

/** Whether it is a large TIFF, as every kind of slide is. */
export const mayBeSlide = async (file) => file.size > PART && ["II", "MM"].includes(await file.slice(0, 2).text().catch(() => ""));

/** Gives the file's receipt. `fields` are those of an upload in one piece, and `persist` repeats a call that fails. */
export async function sendInParts(file, fields, persist, onProgress) {
  const { name, size } = file;
  const path = `transfers/${keyOf(file)}/`;
  for (let { received } = await persist(() => request("GET", path)); received < size; ) {
    const [offset, part, form] = [received, file.slice(received, received + PART), new FormData()];
    for (const [field, value] of Object.entries({ part, offset, size })) form.append(field, value);
    ({ received } = await persist(() => request("POST", path, form, { onProgress: (sent) => onProgress((offset + sent * part.size) / size) })));
  }
  for (const end = Date.now() + 3600_000; ; await pause(2000)) {
    try {
      return await persist(() => request("POST", `${path}finish/`, { name, size, ...fields }));
    } catch (failure) {
      if (!STILL_STORING.includes(failure.status) || Date.now() > end) throw failure;
    }
  }
}
