// What the browser keeps: this person's unsent work on this smear, and how they like the gallery.
import { settings } from "./ui.js";

const PREFIX = `${settings.storage} `;
const read = (key) => JSON.parse(localStorage.getItem(key));

export const kept = (name) => read(PREFIX + name);
export const keep = (name, value) => localStorage.setItem(PREFIX + name, JSON.stringify(value));
export const forget = (name) => localStorage.removeItem(PREFIX + name);

/** The values whose names start alike, in the order of their names. */
export const allKept = (start) => Object.keys(localStorage).filter((key) => key.startsWith(PREFIX + start)).sort().map(read);

export const preferences = () => read(`wbc-view ${settings.user.id}`) ?? {};
export const keepPreferences = (changes) => localStorage.setItem(`wbc-view ${settings.user.id}`, JSON.stringify({ ...preferences(), ...changes }));
