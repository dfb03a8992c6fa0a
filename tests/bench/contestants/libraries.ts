/** The cache libraries, in memory and on servers. */

import { type Client, type Open, type Setup, TTL } from "../worker/types.ts";
import { address, peer } from "./peer.ts";

const TTL_MS = TTL * 1000;
/** Faster than Keyv's own serializer, which also looks for buffers. */
const PLAIN_JSON = { stringify: JSON.stringify, parse: JSON.parse };

async function keyv(options: object): Promise<Partial<Client>> {
  const { Keyv } = await peer("keyv");
  const cache = new Keyv({
    ttl: TTL_MS,
    serialization: PLAIN_JSON,
    ...options,
  });
  return {
    get: (key) => cache.get(key),
    set: (key, value) => cache.set(key, value),
    getMany: (keys) => cache.getMany(keys),
    setMany: (entries) =>
      cache.setMany(entries.map(([key, value]) => ({ key, value }))),
  };
}

export const keyvMemory: Open = () => keyv({});

export const keyvMemcached: Open = async ({ servers }) => {
  const { default: KeyvMemcache } = await peer("@keyv/memcache");
  const store = new KeyvMemcache(address(servers[0]));
  return keyv({ store, checkExpired: false });
};

async function bento(
  { name }: Setup,
  // deno-lint-ignore no-explicit-any
  layers: (store: any) => unknown,
): Promise<Partial<Client>> {
  const { BentoCache, bentostore } = await peer("bentocache");
  const cache = new BentoCache({
    default: name,
    prefix: name,
    ttl: TTL_MS,
    stores: { [name]: layers(bentostore()) },
  }).use(name);
  return {
    get: (key) => cache.get({ key }),
    set: (key, value) => cache.set({ key, value }),
    getOrSet: (key, factory) => cache.getOrSet({ key, factory }),
    setTagged: (key, value, tag) => cache.set({ key, value, tags: [tag] }),
    invalidate: (tag) => cache.deleteByTag({ tags: [tag] }),
  };
}

async function bentoMemoryDriver() {
  const { memoryDriver } = await peer("bentocache/drivers/memory");
  return memoryDriver({ maxItems: 10_000 });
}

export const bentoMemory: Open = async (setup) => {
  const driver = await bentoMemoryDriver();
  return bento(setup, (store) => store.useL1Layer(driver));
};

async function unstorage(driver?: unknown): Promise<Partial<Client>> {
  const { createStorage } = await peer("unstorage");
  const storage = createStorage({ driver });
  return {
    get: (key) => storage.getItem(key),
    set: (key, value) => storage.setItem(key, value),
    getMany: async (keys) =>
      (await storage.getItems(keys)).map((item: { value: unknown }) =>
        item.value
      ),
  };
}

export const unstorageMemory: Open = () => unstorage();

export const nodeCache: Open = async () => {
  const { default: NodeCache } = await peer("node-cache");
  const cache = new NodeCache({ stdTTL: TTL, checkperiod: 0 });
  return {
    get: (key) => cache.get(key),
    set: (key, value) => cache.set(key, value),
  };
};

async function cacheManager(stores?: unknown[]): Promise<Partial<Client>> {
  const { createCache } = await peer("cache-manager");
  const cache = createCache({ ttl: TTL_MS, stores });
  return {
    get: (key) => cache.get(key),
    set: (key, value) => cache.set(key, value),
    getOrSet: (key, loader) => cache.wrap(key, loader),
  };
}

/** Its default store keeps and hands out the caller's own object. */
export const cacheManagerMemory: Open = () => cacheManager();
