// What the browser keeps: this person's unsent work on this smear, and how they like the gallery.
import { settings } from "../lib/ui.js";

const PREFIX = `${settings.storage} `;
const VIEW = `wbc-view ${settings.user.id}`;
const unstored = new Map(); // what a full or blocked storage did not take: it lasts only as long as the page

function inStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

const read = (key) => unstored.get(key) ?? inStorage((storage) => JSON.parse(storage.getItem(key)));

function write(key, value) {
  unstored.set(key, value);
  inStorage((storage) => {
    storage.setItem(key, JSON.stringify(value));
    unstored.delete(key);
  });
}

export const kept = (name) => read(PREFIX + name);
export const keep = (name, value) => write(PREFIX + name, value);
export function forget(name) {
  unstored.delete(PREFIX + name);
  inStorage((storage) => storage.removeItem(PREFIX + name));
}

/** Whether leaving the page would lose work. */
export const anyUnstored = () => [...unstored.keys()].some((key) => key !== VIEW);

/** The stored values whose names start alike, in the order of their names. */
export const allKept = (start) => (inStorage(Object.keys) ?? []).filter((key) => key.startsWith(PREFIX + start)).sort().map(read).filter(Boolean);

export const preferences = () => read(VIEW) ?? {};
export const keepPreferences = (changes) => write(VIEW, { ...preferences(), ...changes });
