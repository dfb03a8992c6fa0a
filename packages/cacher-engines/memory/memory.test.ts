import assert from "node:assert/strict";
import { test } from "node:test";
import { MemoryCacher } from "./mod.ts";

const KIB = "x".repeat(1024);

test("the least recently used entries go first, and are counted", async () => {
  const cache = new MemoryCacher("lru", { maxSize: 0.01 });
  const evicted: string[] = [];
  cache.on("eviction", ({ key }) => evicted.push(key));
  await cache.set("busy", KIB);
  for (let i = 0; i < 20; i++) {
    await cache.set(`${i}`, KIB);
    assert.equal(await cache.get("busy"), KIB);
  }
  assert.deepEqual(evicted.slice(0, 3), ["0", "1", "2"]);
  assert.equal(cache.stats().evictions, evicted.length);
  assert.equal(
    (await Array.fromAsync(cache.keys())).length,
    21 - evicted.length,
  );
});

test("a value larger than the cache is refused, with the older one", async () => {
  const cache = new MemoryCacher("small", { maxSize: 0.01 });
  await cache.setMany([["k", 1], ["other", 2]]);
  await assert.rejects(cache.set("k", KIB.repeat(20)), {
    code: "VALUE_TOO_LARGE",
  });
  assert.deepEqual(await cache.getMany(["k", "other"]), [undefined, 2]);
});

test("a lock is not evicted", async () => {
  const cache = new MemoryCacher("locks", { maxSize: 0.01 });
  await cache.withLock("job", async () => {
    for (let i = 0; i < 100; i++) await cache.set(`${i}`, KIB);
    await assert.rejects(cache.withLock("job", () => {}, { waitMs: 0 }), {
      reason: "LOCK_BUSY",
    });
  });
});

test("waitMs may be the text 0, and not NaN", async () => {
  const cache = new MemoryCacher("waits");
  assert.equal(
    await cache.withLock("job", () => 1, { waitMs: "0" as never }),
    1,
  );
  await assert.rejects(cache.withLock("job", () => 1, { waitMs: NaN }), {
    code: "OPERATION_INVALID_PARAMS",
  });
});

test("a scan sees every key, though reads reorder them", async () => {
  const cache = new MemoryCacher("scan");
  const keys = Array.from({ length: 50 }, (_, i) => `${i}`);
  await cache.setMany(keys.map((key) => [key, 1]));
  const seen = [];
  let cursor = "0";
  do {
    const page = await cache.scan({ cursor, count: 7 });
    await cache.getMany(keys.toReversed());
    seen.push(...page.keys);
    cursor = page.cursor;
  } while (cursor !== "0");
  assert.deepEqual(seen.sort(), keys.sort());
  await assert.rejects(cache.scan({ cursor: "9-9" }), /start again/);
});

test("separate instances share nothing, and finalize forgets", async () => {
  const [a, b] = [new MemoryCacher("same"), new MemoryCacher("same")];
  await a.set("k", 1);
  assert.equal(await b.get("k"), undefined);
  await a.namespace("other").finalize();
  assert.equal(await a.get("k"), 1);
  await a.finalize();
  assert.equal(await a.get("k"), undefined);
});

test("an entry with tags is copied, and its tags count towards the size", async () => {
  const cache = new MemoryCacher("tagged", { maxSize: 0.01 });
  const [value, tags] = [{ list: [1] }, ["a"]];
  await cache.set("k", value, { tags });
  value.list.push(2);
  tags[0] = "b";
  (await cache.get<typeof value>("k"))!.list.push(3);
  assert.deepEqual(await cache.get("k"), { list: [1] });
  await cache.invalidateTags(["a"]);
  assert.equal(await cache.get("k"), undefined);
  await assert.rejects(
    cache.set("k", 1, { tags: ["a", "b", "c"].map((tag) => tag.repeat(4000)) }),
    { code: "VALUE_TOO_LARGE" },
  );
});

test("a call made inside an update waits for it", async () => {
  const cache = new MemoryCacher("nested");
  let inner: Promise<number> | undefined;
  await cache.update("n", () => {
    inner ??= cache.increment("n");
    return 10;
  });
  assert.equal(await inner, 11);
});

test("a loader's signal survives spreading its context", async () => {
  const cache = new MemoryCacher("spread");
  let init: { signal?: AbortSignal } = {};
  const loading = cache.getOrSet("k", (context) => {
    init = { ...context };
    return new Promise(() => {});
  }, { loadTimeoutMs: 1 });
  await assert.rejects(loading, { reason: "LOAD_TIMEOUT" });
  assert.equal(init.signal?.aborted, true);
});
