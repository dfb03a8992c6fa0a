import { byteLength, CodedError, toBuffer } from "@tundralibs/compat/runtime";
import { tooLarge } from "@tundralibs/drivers";
import { DevalueError, parse, stringify } from "devalue";
import type { Stored } from "./entry.ts";
import { CacherEngineError, CacherError, invalid } from "./errors.ts";
import { SortedValue } from "./sorted.ts";
import { BufferBytes, NOT_PLAIN, Walk } from "./walk.ts";

/** Starts a body in devalue's format. No JSON text starts with it. */
const RICH = "!";
const RICH_CODE = RICH.charCodeAt(0);

const REDUCERS = {
  Buffer: (value: unknown) => value instanceof BufferBytes && value.bytes,
};
const REVIVERS = { Buffer: toBuffer };

/**
 * Turns a value into the body of an entry: with `snapshot`, a plain value is
 * copied instead of written out.
 *
 * @throws `VALUE_TOO_LARGE`, or `OPERATION_INVALID_PARAMS` for a value that
 * would not come back.
 */
export function encode(
  value: unknown,
  maxBytes: number,
  snapshot: boolean,
): Stored {
  if (value instanceof SortedValue) {
    return fit(snapshot ? value.body : value.body.toString(), maxBytes);
  }
  try {
    const walk = new Walk(maxBytes);
    const plain = walk.plain(value, snapshot);
    if (plain === NOT_PLAIN) return fit(encodeOther(value, maxBytes), maxBytes);
    if (walk.length > maxBytes) throw tooLarge(walk.length, maxBytes);
    return fit(snapshot ? walk.toBody(plain) : JSON.stringify(plain), maxBytes);
  } catch (cause) {
    if (cause instanceof CodedError || cause instanceof CacherError) {
      throw cause;
    }
    // A DevalueError holds the value, which must stay out of logs.
    if (cause instanceof DevalueError) throw invalid(cause.message);
    throw new CacherEngineError("OPERATION_INVALID_PARAMS", {
      message: "Cannot cache a value whose getter or toJSON throws",
      cause,
    });
  }
}

function encodeOther(value: unknown, maxBytes: number): string {
  const walk = new Walk(maxBytes);
  const tree = walk.normalize(value);
  if (tree === undefined) {
    throw invalid(
      `Cannot cache a value of type ${typeof value}: use null, or delete the key`,
    );
  }
  if (walk.length > maxBytes) throw tooLarge(walk.length, maxBytes);
  return walk.rich ? RICH + stringify(tree, REDUCERS) : JSON.stringify(tree);
}

/**
 * Passes on what is within the limit.
 *
 * @throws `VALUE_TOO_LARGE`.
 */
export function fit<T extends Stored>(stored: T, maxBytes: number): T {
  if (stored.length * 3 <= maxBytes) return stored;
  const size = typeof stored === "string" ? byteLength(stored) : stored.length;
  if (size > maxBytes) throw tooLarge(size, maxBytes);
  return stored;
}

/** A new copy of the value in a body, or `undefined` if it holds none. */
export function decode(body: Stored): unknown {
  if (typeof body !== "string") return body.copy();
  try {
    return body.charCodeAt(0) === RICH_CODE
      ? parse(body.slice(1), REVIVERS)
      : JSON.parse(body);
  } catch {
    // The parser's message quotes the text, so it goes no further.
    return undefined;
  }
}

/** A body in the form that is quickest to decode, or `undefined` if it holds no value. */
export function toSnapshot(body: Stored): Stored | undefined {
  const value = decode(body);
  if (value === undefined) return undefined;
  if (typeof body !== "string" || body.startsWith(RICH)) return body;
  try {
    return encode(value, Infinity, true);
  } catch {
    // Another program's JSON may nest more deeply than ours can.
    return body;
  }
}
