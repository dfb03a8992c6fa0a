/**
 * Loads `npm:node-cache` for `NodeCacher`, where a bundler can see it.
 *
 * @module
 */
import { NodeCacheContainer } from "./container.ts";
import { library } from "./library.ts";

library.provide((maxBytes, evicted) =>
  new NodeCacheContainer(maxBytes, evicted)
);
