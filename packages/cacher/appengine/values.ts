import { decodeValue, encodeValue } from "@tundralibs/cacher-engines";
import { decodeExactly, encodeText } from "@tundralibs/compat/runtime";
import { checkSize } from "./entry.ts";
import type { Payload } from "./types.ts";

// The low three bits of the flags. All but the last are those of Python's SDK,
// whose 2 is a pickle.
const TYPE_MASK = 7;
const [BYTES, TEXT, INT, LONG, BOOL, OTHER] = [0, 1, 3, 4, 5, 6];

// Stops the encoder early. `checkSize` has the limit that users meet.
const MAX_WALKED_BYTES = 2 ** 24;

function describe(value: unknown): [flags: number, text: string] {
  if (typeof value === "string" && value.isWellFormed()) return [TEXT, value];
  if (typeof value === "boolean") return [BOOL, value ? "1" : "0"];
  if (typeof value === "bigint") return [LONG, String(value)];
  if (Number.isSafeInteger(value) && !Object.is(value, -0)) {
    return [INT, String(value)];
  }
  return [OTHER, encodeValue(value, MAX_WALKED_BYTES, false) as string];
}

/** A copy of a value as bytes, with its type in the flags. */
export function toPayload(value: unknown): Payload {
  const [flags, text] = value instanceof Uint8Array ? [BYTES] : describe(value);
  const data = text === undefined
    ? new Uint8Array(value as Uint8Array)
    : encodeText(text);
  checkSize({ data, flags });
  return { data, flags };
}

function toInteger(text: string, type: number): number | bigint | undefined {
  if (!/^-?\d+$/.test(text)) return undefined;
  const number = Number(text);
  return type === INT && Number.isSafeInteger(number) ? number : BigInt(text);
}

/** The value in a payload. Whatever else an SDK wrote, a pickle included, stays bytes. */
export function toValue({ data, flags }: Payload): unknown {
  const type = flags & TYPE_MASK;
  if (![TEXT, INT, LONG, BOOL, OTHER].includes(type)) return data;
  const text = decodeExactly(data);
  if (text === undefined) return data;
  if (type === TEXT) return text;
  const value = type === OTHER ? decodeValue(text) : toInteger(text, type);
  if (value === undefined) return data;
  return type === BOOL ? value !== 0n : value;
}
