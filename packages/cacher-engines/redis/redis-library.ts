/**
 * Loads `npm:redis` for `RedisCacher`, where a bundler can see it.
 *
 * @module
 */
import { library } from "./library.ts";
import { Remote } from "./remote.ts";

library.provide(Remote);
