/**
 * App Engine's Memcache API, over any engine with conditional writes.
 *
 * @module
 */
export {
  AppEngineMemcache,
  DELETE_ITEM_MISSING,
  DELETE_SUCCESSFUL,
} from "./client.ts";
export { AppEngineItems } from "./items.ts";
export type * from "./types.ts";
