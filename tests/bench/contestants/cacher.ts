/** Our engines that need no other package, with their default settings. */

import {
  type AbstractEngine,
  MemCacher,
  MemoryCacher,
  TieredCacher,
} from "@tundralibs/cacher";
import { MemcachedEngine } from "@tundralibs/drivers/memcached";
import { type Client, type Open, type Setup, TTL } from "../worker/types.ts";
import { parse } from "./peer.ts";

export function calls(cache: AbstractEngine): Client {
  return {
    get: (key) => cache.get(key),
    set: (key, value) => cache.set(key, value),
    delete: (key) => cache.delete(key),
    getMany: (keys) => cache.getMany(keys),
    setMany: (entries) => cache.setMany(entries),
    add: (key, value) => cache.add(key, value),
    async swap(key, value) {
      const { revision } = (await cache.getWithRevision(key))!;
      return cache.setIfRevision(key, value, revision);
    },
    increment: (key) => cache.increment(key),
    getOrSet: (key, loader) => cache.getOrSet(key, loader),
    setTagged: (key, value, tag) => cache.set(key, value, { tags: [tag] }),
    invalidate: (tag) => cache.invalidateTags([tag]),
  };
}

export function openMemory({ name, load }: Setup): MemoryCacher {
  // Only the rows that vary the number of entries outgrow the default size.
  const size = load.entries ? { maxSize: 1024 } : {};
  return new MemoryCacher(name, { defaultExpiry: TTL, ...size });
}

export function openMemcached({ name, servers, ca }: Setup): MemCacher {
  const ssl = ca ? { ca: [ca] } : undefined;
  return new MemCacher(name, { servers, ssl, defaultExpiry: TTL });
}

export function tiered(setup: Setup, shared: AbstractEngine): Client {
  const local = openMemory(setup);
  return calls(new TieredCacher(setup.name, { local, shared }));
}

export const memory: Open = (setup) => calls(openMemory(setup));
export const memcached: Open = (setup) => calls(openMemcached(setup));
export const tieredMemcached: Open = (setup) =>
  tiered(setup, openMemcached(setup));

export const driver: Open = ({ servers }) => {
  const client = new MemcachedEngine({ servers });
  const lasting = { expiry: TTL };
  return {
    get: (key) => client.get(key).then((item) => parse(item?.value)),
    set: (key, value) => client.set(key, JSON.stringify(value), lasting),
  };
};
