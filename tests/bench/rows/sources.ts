/** Every contestant that calls a cache: its name in the results, and the export that opens it. */

import type { Source } from "../client.ts";

function from<Export extends string>(
  file: string,
  names: Record<Export, string>,
): Record<Export, Source> {
  const module = new URL(`../contestants/${file}`, import.meta.url);
  return Object.fromEntries(
    Object.entries(names).map(([open, name]) => [open, { name, module, open }]),
  ) as Record<Export, Source>;
}

export const ours = from("cacher.ts", {
  memory: "MemoryCacher",
  memcached: "MemCacher",
});

export const raw = from("memcached.ts", {
  memcache: "memcache",
  memjs: "memjs",
  memcacheClient: "memcache-client",
  memcached: "memcached",
});

export const library = from("libraries.ts", {
  keyvMemory: "Keyv",
  keyvMemcached: "Keyv",
  bentoMemory: "BentoCache",
  unstorageMemory: "unstorage",
  nodeCache: "node-cache",
  cacheManagerMemory: "cache-manager",
});
