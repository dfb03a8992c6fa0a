const TWO_BYTE = /[\u0100-\uffff]/;

/** Engines keep all but the shortest substrings as views of the whole. */
export function mayBeView(value: unknown): boolean {
  return typeof value === "string" && value.length >= 13;
}

/** A copy of `text` that cannot keep a whole document alive. */
export function detach(text: string): string {
  if (!mayBeView(text)) return text;
  // A join makes one flat string, where slicing a longer one would keep two.
  return [text[0], text.slice(1)].join("");
}

/** About how much of the heap the characters of `text` take. */
export function textBytes(text: string): number {
  return text.length > 64 && TWO_BYTE.test(text)
    ? 2 * text.length
    : text.length;
}
