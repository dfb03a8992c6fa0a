import { invalid, MAX_BATCH, readList } from "@tundralibs/cacher-engines";
import {
  encodeWTF8,
  readNumber,
  refuseUnknown,
  show,
} from "@tundralibs/compat/runtime";
import type { ItemKey, KeyOptions, Mapping, PrefixOptions } from "./types.ts";

const INVALID = "OPERATION_INVALID_PARAMS";

function readText(name: string, value: unknown): string {
  if (typeof value === "string") return value;
  throw invalid(`${name} must be a string, but is ${show(value)}`);
}

/**
 * Checks a call's options, and gives what turns its keys into the protocol's.
 * `own` names the options that it takes besides `namespace` and `keyPrefix`.
 */
export function readScope(
  options: KeyOptions & PrefixOptions,
  ...own: string[]
): (key: string) => ItemKey {
  const known = ["namespace", "keyPrefix", ...own];
  refuseUnknown("this call", options, known, INVALID);
  const namespace = readText("namespace", options.namespace ?? "");
  const prefix = readText("keyPrefix", options.keyPrefix ?? "");
  return (key) => ({
    namespace,
    key: encodeWTF8(prefix + readText("A key", key)),
  });
}

/** A private copy of a batch. */
export function readBatch<T>(batch: Iterable<T>): T[] {
  return readList(batch, "keys", MAX_BATCH);
}

/** The pairs of a mapping. */
export function readPairs<T>(mapping: Mapping<T>): (readonly [string, T])[] {
  const pairs = typeof mapping === "object" && mapping &&
    readBatch(
      Symbol.iterator in mapping ? mapping : Object.entries(mapping),
    );
  if (pairs && pairs.every(Array.isArray)) return pairs;
  throw invalid(
    "The items must be an object, a Map or a list of [key, value] pairs",
  );
}

/** A lifetime or a lock time, within the protocol's 32 bits. */
export function readTime(name: string, time: unknown = 0): number {
  return readNumber(name, time, { min: 0, max: 2 ** 32 - 1 }, INVALID);
}

/** A whole number of at most 64 bits, not negative unless `signed`. */
export function readInteger(
  name: string,
  value: unknown,
  signed = false,
): bigint {
  if (typeof value === "bigint" || Number.isSafeInteger(value)) {
    const integer = BigInt(value as number | bigint);
    const least = signed ? 1n - 2n ** 64n : 0n;
    if (integer >= least && integer < 2n ** 64n) return integer;
  }
  throw invalid(
    `${name} must be a whole number from ${
      signed ? "-(2^64 - 1)" : 0
    } to 2^64 - 1, and a bigint from 2^53 up, but is ${show(value)}`,
  );
}
