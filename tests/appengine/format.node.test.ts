import assert from "node:assert/strict";
import { test } from "node:test";
import { MemoryCacher } from "@tundralibs/cacher";
import { AppEngineMemcache } from "@tundralibs/cacher/appengine";

// These are on users' servers. A later release must go on reading them.
test("format 1 holds an item and a delete lock", async () => {
  const cache = new MemoryCacher("app");
  await cache.setMany([
    ["1:n:tea", ["item", "Z3JlZW4=", 1, "18446744073709551615", 5, 0, false]],
    ["0::locked", ["item", "", 0, "7", 5, 2 ** 50, true]],
  ]);
  const client = new AppEngineMemcache(cache);
  assert.deepEqual(await client.gets("tea", { namespace: "n" }), {
    value: "green",
    casId: 2n ** 64n - 1n,
  });
  assert.equal(await client.get("locked"), undefined);
  assert.equal(await client.add("locked", "x"), false);
});
