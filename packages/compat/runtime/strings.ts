import { RUNTIME } from "./host.ts";

const ANYTHING = /^/;
const TWO_BYTE = /[\u0100-\uffff]/;

/** Engines keep all but the shortest substrings as views of the whole. */
export function mayBeView(value: unknown): boolean {
  return typeof value === "string" && value.length >= 13;
}

/** A copy of `text` that cannot keep a whole document alive. */
export function detach(text: string): string {
  if (!mayBeView(text)) return text;
  const joined = " " + text;
  // Without a match to make one string of the two, JavaScriptCore hands `text` back.
  if (RUNTIME === "bun" || RUNTIME === "browser") ANYTHING.test(joined);
  return joined.slice(1);
}

/** About how much of the heap the characters of `text` take. */
export function textBytes(text: string): number {
  return text.length > 64 && TWO_BYTE.test(text)
    ? 2 * text.length
    : text.length;
}
