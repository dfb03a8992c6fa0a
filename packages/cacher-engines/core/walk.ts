import { isBuffer } from "@tundralibs/compat/runtime";
import { tooLarge } from "@tundralibs/drivers";
import { invalid } from "./errors.ts";
import { detach, Snapshot, textBytes } from "./snapshot.ts";

/** How deeply a value may nest. */
export const MAX_DEPTH = 256;

/** What a value, or the name of a property, costs besides its text. */
const HEAP_BYTES_PER_PART = 40;
const NINE = "9".charCodeAt(0);

/** What {@linkcode Walk.plain} gives for anything that JSON would change. */
export const NOT_PLAIN: unique symbol = Symbol("not plain");

/** Bytes that are to come back as a Buffer. */
export class BufferBytes {
  readonly bytes: ArrayBuffer;

  constructor(view: Uint8Array) {
    this.bytes = new Uint8Array(view).buffer;
  }
}

/** One pass over a value, which gives up as soon as it is past a limit. */
export class Walk {
  /** The least length that the text of all seen so far could have. */
  length = 0;
  /** About how much of the heap a copy takes, beyond `length`. */
  overhead = 0;
  /** Whether a property's name may be an index, such as `404`. */
  indexed = false;
  /** Whether `normalize` kept anything that JSON cannot hold. */
  rich = false;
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
      if (!copy) return value;
      this.overhead += textBytes(value) - value.length;
      return detach(value);
    }
    this.length++;
    if (typeof value === "number") {
      return isJSONNumber(value) ? value : NOT_PLAIN;
    }
    if (typeof value === "boolean" || value === null) return value;
    if (typeof value !== "object") return NOT_PLAIN;

    this.#check(depth);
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
        this.overhead += HEAP_BYTES_PER_PART;
        if (name.charCodeAt(0) <= NINE) this.indexed ||= /^\d/.test(name);
        result[name] = item;
      }
      return result;
    }
    if (prototype !== Array.prototype) return NOT_PLAIN;
    const source = value as unknown[];
    this.#check(depth, source.length);
    const result = copy ? source.slice() : source;
    for (let i = 0; i < source.length; i++) {
      const item = this.plain(source[i], copy, depth + 1);
      if (item === NOT_PLAIN) return NOT_PLAIN;
      if (copy) result[i] = item;
    }
    return result;
  }

  /**
   * A tree of plain values and the rich ones that we keep, with JSON's rules
   * applied to all else. `undefined` is whatever JSON would leave out.
   */
  normalize(value: unknown, name = "", depth = 0): unknown {
    this.length += typeof value === "string" ? value.length : 1;
    if (typeof value === "function" || typeof value === "symbol") return;
    if (typeof value === "bigint") return this.#rich(value);
    if (typeof value === "number" && !isJSONNumber(value)) this.rich = true;
    if (typeof value !== "object" || value === null) return value;

    this.#check(depth);
    const inner = (item: unknown, name: unknown = ""): unknown =>
      this.normalize(item, String(name), depth + 1);
    // Tags, unlike instanceof, also know values made in another realm.
    const tag = Object.prototype.toString.call(value).slice(8, -1);
    if (tag === "Date" || tag === "RegExp") return this.#rich(value);
    if (tag === "ArrayBuffer" || ArrayBuffer.isView(value)) {
      return this.#rich(this.#bytes(value as ArrayBuffer | ArrayBufferView));
    }
    if (tag === "Set") {
      const items = Array.from(value as Set<unknown>, (item) => inner(item));
      return this.#rich(new Set(items));
    }
    if (tag === "Map") {
      const pairs = Array.from(
        value as Map<unknown, unknown>,
        ([key, item]) => [inner(key), inner(item)] as const,
      );
      return this.#rich(new Map(pairs));
    }

    const { toJSON, then } = value as Record<string, unknown>;
    if (value instanceof Error || tag === "Error") throw lossy("Error");
    if (typeof then === "function") throw lossy("Promise");
    if (typeof toJSON === "function") {
      const json = toJSON.call(value, name);
      if (json !== value) return inner(json, name);
    }
    if (/^(?:Number|String|Boolean|BigInt)$/.test(tag)) {
      return inner(value.valueOf());
    }
    if (Array.isArray(value)) {
      this.#check(depth, value.length);
      return Array.from(value, (item, index) => inner(item, index) ?? null);
    }
    const fields = Object.entries(value);
    if (tag !== "Object" && (fields.length === 0 || isOpaque(value))) {
      throw lossy(tag);
    }
    return Object.fromEntries(
      fields.map(([name, item]) => [name, inner(item, name)])
        .filter(([, item]) => item !== undefined),
    );
  }

  #rich(value: unknown): unknown {
    this.rich = true;
    return value;
  }

  #bytes(value: ArrayBuffer | ArrayBufferView): unknown {
    this.length += value.byteLength;
    this.#check(0);
    if (isBuffer(value)) return new BufferBytes(value);
    if (!ArrayBuffer.isView(value)) return value;
    // The rest of a view's buffer is somebody else's data.
    const { buffer, byteOffset, byteLength } = value;
    const own = new Uint8Array(buffer, byteOffset, byteLength).slice().buffer;
    return Reflect.construct(value.constructor, [own]);
  }

  #check(depth: number, ahead = 0): void {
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

// On some runtimes these have fields of their own, but not their content.
function isOpaque(value: object): boolean {
  return "arrayBuffer" in value || Symbol.iterator in value ||
    Symbol.asyncIterator in value;
}

function lossy(type: string): Error {
  return invalid(
    `Cannot cache a value of type ${type}, as its content would be lost: ${
      type === "Promise" ? "await it first" : "cache the data inside it"
    }`,
  );
}
