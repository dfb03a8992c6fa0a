/**
 * An HTTP service in front of a cache, as a fetch handler. The `./cli` export
 * is the command that serves it.
 *
 * @module
 */
export type { ProxyOptions } from "./options.ts";
export { type CacheProxy, createProxy } from "./proxy.ts";
