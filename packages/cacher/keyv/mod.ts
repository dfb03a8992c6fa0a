/**
 * Stores that put Keyv, and what is built on it, on any engine.
 *
 * @module
 */
export type { KeyvEntry, KeyvStoreBase } from "./base.ts";
export { Keyv5Store } from "./keyv5.ts";
export { Keyv6Store } from "./keyv6.ts";
