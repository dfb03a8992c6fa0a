// The libraries that reach a store through Keyv.

import "reflect-metadata";
import assert from "node:assert/strict";
import { test } from "node:test";
import { CACHE_MANAGER, CacheModule } from "@nestjs/cache-manager";
import { NestFactory } from "@nestjs/core";
import { createCache } from "cache-manager";
import { Cacheable } from "cacheable";
import { Keyv } from "keyv";
import { Keyv as Keyv6 } from "keyv6";
import { Keyv5Store, Keyv6Store } from "@tundralibs/cacher/keyv";
import { open, startEngines } from "./engines.ts";

async function assertLasts(store, key, seconds) {
  assert.ok(Math.abs(await store.cache.ttl(key) - seconds) < 30);
}

for (const [engine, url] of Object.entries(await startEngines())) {
  test(`cache-manager on ${engine}`, async () => {
    const store = new Keyv5Store(open(url));
    const manager = createCache({ stores: [new Keyv(store)], ttl: 600_000 });
    assert.equal(await manager.wrap("tea", () => 3), 3);
    assert.equal(await manager.wrap("tea", () => 9), 3);
    await assertLasts(store, "keyv:tea", 600);

    await manager.mset([{ key: "a", value: 1 }, { key: "b", value: 2 }]);
    await manager.mdel(["a"]);
    assert.deepEqual(await manager.mget(["a", "b"]), [undefined, 2]);
    await manager.clear();
    assert.equal(await manager.wrap("tea", () => 9), 9);
  });

  test(`cacheable on ${engine}`, async () => {
    const cache = open(url);
    const secondary = new Keyv5Store(cache);
    const writer = new Cacheable({ secondary, namespace: "shop" });
    const reader = () =>
      new Cacheable({ secondary: new Keyv5Store(cache), namespace: "shop" });
    await writer.set("tea", { price: 3 }, "1h");
    await writer.setMany([{ key: "a", value: 1 }]);
    await assertLasts(secondary, "shop:tea", 3600);
    assert.deepEqual(await reader().getMany(["tea", "a"]), [{ price: 3 }, 1]);

    await writer.delete("tea");
    assert.equal(await reader().has("tea"), false);
    await writer.clear();
    assert.equal(await reader().get("a"), undefined);
  });

  for (const Store of [Keyv5Store, Keyv6Store]) {
    test(`NestJS with a ${Store.name} on ${engine}`, async () => {
      const store = new Store(open(url));
      // By itself NestJS would wrap it in the `keyv` installed here, which is 5.
      const stores = [Store === Keyv6Store ? new Keyv6(store) : store];
      const module = CacheModule.register({ stores, ttl: 600_000 });
      const app = await NestFactory.createApplicationContext(module, {
        logger: false,
        abortOnError: false,
      });
      const manager = app.get(CACHE_MANAGER);
      await manager.set("tea", { price: 3 });
      assert.deepEqual(await manager.get("tea"), { price: 3 });
      const key = store.namespace ? `${store.namespace}:tea` : "tea";
      await assertLasts(store, key, 600);
      await manager.del("tea");
      assert.equal(await store.has(key), false);
      await app.close();
    });
  }
}
