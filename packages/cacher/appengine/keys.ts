import { sha1 } from "@noble/hashes/legacy.js";
import { toHex } from "@tundralibs/compat/runtime";
import type { ItemKey } from "./types.ts";

const MAX_KEY_BYTES = 250;

/**
 * The key in the engine. A long key becomes its SHA-1 in hex, which is what
 * Google's Python SDK sends in its place.
 */
export function toEngineKey({ namespace, key }: ItemKey): string {
  const name = key.length > MAX_KEY_BYTES
    ? toHex(sha1(key))
    : Reflect.apply(String.fromCharCode, undefined, key);
  // The length keeps a ":" in a namespace from passing for the separator.
  return `${namespace.length}:${namespace}:${name}`;
}
