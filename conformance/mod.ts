/**
 * Cases that check a cache engine against Cacher's guarantees.
 *
 * @module
 */
export { ConformanceError } from "./assert.ts";
export type { Capability, Case, Factory, Subject } from "./types.ts";
