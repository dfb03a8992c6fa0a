import { tooLarge } from "@tundralibs/drivers";
import { invalid } from "./errors.ts";
import { detach, Snapshot, textBytes } from "./snapshot.ts";

/** How deeply a value may nest. */
export const MAX_DEPTH = 256;

/** What a value, or the name of a property, costs besides its text. */
export const HEAP_BYTES_PER_PART = 40;
const NINE = "9".charCodeAt(0);

/** What {@linkcode Walk.plain} gives for anything that JSON would change. */
export const NOT_PLAIN: unique symbol = Symbol("not plain");

/** One pass over a value, which gives up as soon as it is past a limit. */
export class Walk {
  /** The least length that the text of all seen so far could have. */
  length = 0;
  /** About how much of the heap a copy takes, beyond `length`. */
  overhead = 0;
  /** Whether a property's name may be an index, such as `404`. */
  indexed = false;
  /** Whether a copy will be kept, and so needs strings of its own. */
  kept = true;
  readonly #maxBytes: number;
  readonly #blank?: (source: object) => object;

  /** `blank` makes the object that a copy of `source` starts from. */
  constructor(maxBytes: number, blank?: (source: object) => object) {
    this.#maxBytes = maxBytes;
    this.#blank = blank;
  }

  /** The body of an entry for the copy that `plain` made. */
  toBody(copy: unknown): Snapshot | string {
    // An object such as `{ 404: 1 }` has a slot for every lower index too.
    if (this.indexed) return JSON.stringify(copy);
    return new Snapshot(copy, this.length, this.length + this.overhead);
  }

  /** A plain JSON value itself, or with `copy` a copy; else `NOT_PLAIN`. */
  plain(value: unknown, copy: boolean, depth = 0): unknown {
    this.overhead += HEAP_BYTES_PER_PART;
    if (typeof value === "string") {
      this.length += value.length + 2;
      if (!copy || !this.kept) return value;
      this.overhead += textBytes(value) - value.length;
      return detach(value);
    }
    this.length++;
    if (typeof value === "number") {
      return isJSONNumber(value) ? value : NOT_PLAIN;
    }
    if (typeof value === "boolean" || value === null) return value;
    if (typeof value !== "object") return NOT_PLAIN;

    this.check(depth);
    const prototype = Object.getPrototypeOf(value);
    if (prototype === Object.prototype) {
      const source = value as Record<string, unknown>;
      const result = copy
        ? (this.#blank?.(source) ?? {}) as typeof source
        : source;
      for (const name in source) {
        const item = this.plain(source[name], copy, depth + 1);
        if (item === NOT_PLAIN || name === "__proto__") return NOT_PLAIN;
        this.length += name.length + 3;
        if (!copy) continue;
        this.keepName(name);
        result[name] = item;
      }
      return result;
    }
    if (prototype !== Array.prototype) return NOT_PLAIN;
    const source = value as unknown[];
    this.check(depth, source.length);
    const result = copy ? source.slice() : source;
    for (let i = 0; i < source.length; i++) {
      const item = this.plain(source[i], copy, depth + 1);
      if (item === NOT_PLAIN) return NOT_PLAIN;
      if (copy) result[i] = item;
    }
    return result;
  }

  /** Counts what the name of a property costs in a copy, besides its text. */
  keepName(name: string): void {
    this.overhead += HEAP_BYTES_PER_PART;
    if (name.charCodeAt(0) <= NINE) this.indexed ||= /^\d/.test(name);
  }

  /** Throws if `depth`, or the length with `ahead` more, is past its limit. */
  check(depth: number, ahead = 0): void {
    if (depth >= MAX_DEPTH) {
      throw invalid(
        `Cannot cache a value that contains itself or nests more than ${MAX_DEPTH} deep`,
      );
    }
    if (this.length + ahead > this.#maxBytes) {
      throw tooLarge(this.length + ahead, this.#maxBytes);
    }
  }
}

function isJSONNumber(value: number): boolean {
  return Number.isFinite(value) && !Object.is(value, -0);
}
