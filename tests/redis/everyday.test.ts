import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { Cacher, NodeCacher, RedisCacher } from "@tundralibs/cacher";
import { currentRuntime, runScript } from "../harness/runtimes.ts";
import { startRedis } from "../harness/servers.ts";

let redis;
before(async () => {
  redis = await startRedis({ password: "p@ss/word" });
});
after(() => redis?.stop());

for (
  const [engine, open] of Object.entries({
    Redis: () => Cacher.fromURL("early", redis.url),
    "node-cache": () => new NodeCacher("early"),
  })
) {
  test(`calls made while ${engine} loads keep their order`, async () => {
    await using cache = open();
    assert.deepEqual(
      await Promise.all([
        cache.set("__proto__", 1),
        cache.increment("__proto__"),
        cache.get("__proto__"),
        cache.replace("__proto__", 5),
        cache.has("toString"),
        cache.touch("__proto__", 0),
        cache.ttl("__proto__"),
        cache.clearAndCount(),
        cache.get("__proto__"),
      ]),
      [undefined, 2, 2, true, false, true, Infinity, 1, undefined],
    );
  });
}

test("a value is plain JSON under {name}:{key}, in the database asked for", async () => {
  await using cache = new RedisCacher("app", { url: `${redis.url}/3` });
  await cache.set("user", { name: "Ada" });
  assert.equal(
    await redis.command("-n", 3, "GET", "app:user"),
    '{"name":"Ada"}',
  );
  assert.equal(await redis.command("EXISTS", "app:user"), "0");
});

test("idle connections let the process end", async () => {
  const script = new URL("idle.ts", import.meta.url);
  const output = await runScript(currentRuntime, script, { args: [redis.url] });
  assert.equal(output.trim(), "done");
});
