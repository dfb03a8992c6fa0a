// Invalidations that fail in an outage, on servers that come back with their data.

import assert from "node:assert/strict";
import { mkdirSync, rmdirSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import {
  AbstractEngine,
  MemCacher,
  RedisCacher,
} from "@tundralibs/cacher/engines";
import { CacherEngineError } from "@tundralibs/cacher";
import { startRelay } from "@tundralibs/cacher-conformance/faults";
import { oweDelete, oweNothing } from "@tundralibs/cacher-engines/internal";
import {
  startMemcached,
  startRedis,
  startTwemproxy,
  temporaryFolder,
  until,
} from "../harness/servers.ts";
import {
  behindRelay,
  memcached,
  range,
  redis,
  RedisTier,
  SERVERS,
} from "./servers.ts";

const OUTAGE = { code: /^CONNECTION_|OUTCOME_UNKNOWN/ };
const INVALIDATIONS = {
  delete: (cache) => cache.delete("k"),
  deleteMany: (cache) => cache.deleteMany(["k", "absent"]),
  invalidateTags: (cache) => cache.invalidateTags(["t"]),
  clear: (cache) => cache.clear(),
};

/** The result of the first try of `call` that does not reject. */
const recovered = async (call) =>
  (await until(() => call().then((result) => [result], () => false)))[0];

/** Starts a load, and waits until its loader is running. */
async function startLoad(cache, key) {
  const [started, end] = [Promise.withResolvers(), Promise.withResolvers()];
  const loading = cache.getOrSet(key, async ({ addTags }) => {
    started.resolve();
    await end.promise;
    addTags(["t"]);
    return "old";
  });
  await started.promise;
  return { addTagAndEnd: () => (end.resolve(), loading) };
}

for (
  const [title, Engine, server] of [...SERVERS, ["A tier", RedisTier, redis]]
) {
  describe(title, { concurrency: true }, () => {
    async function failed(t, invalidate) {
      const scene = await behindRelay(t, Engine, server);
      await scene.cache.set("k", "old", { tags: ["t"] });
      await scene.cache.set("other", 1);
      assert.equal(await scene.cache.get("k"), "old");
      await scene.relay.inject({ kind: "refuse" });
      await assert.rejects(invalidate(scene.cache), OUTAGE);
      assert.equal(await scene.direct.get("k"), "old");
      await scene.relay.heal();
      return scene;
    }

    for (const [name, invalidate] of Object.entries(INVALIDATIONS)) {
      test(`a failed ${name} is sent when the server is back, with no call`, async (t) => {
        const { direct } = await failed(t, invalidate);
        await until(async () => !await direct.has("k"));
        assert.equal(await direct.has("other"), name !== "clear");
      });

      test(`the first read after a failed ${name} misses`, async (t) => {
        const { cache } = await failed(t, invalidate);
        assert.equal(await recovered(() => cache.get("k")), undefined);
      });

      test(`${name} removes the value of earlier updates, even if it times out behind them`, async (t) => {
        const { cache, relay } = await behindRelay(t, Engine, server, {
          timeoutMs: 1500,
        });
        await relay.inject({ kind: "delay", ms: 100 });
        // With different lifetimes they cannot share a write, so each takes two round trips.
        const updates = range(12).map((i) =>
          cache.update("k", () => "old", { expiry: 60 + i, tags: ["t"] })
        );
        await assert.rejects(invalidate(cache), OUTAGE);
        await relay.heal();
        await Promise.all(updates);
        assert.equal(await cache.get("k"), undefined);
      });

      test(`a read that was made while ${name} was failing gets no old value`, async (t) => {
        const { cache, relay } = await behindRelay(t, Engine, server, {
          timeoutMs: 1000,
        });
        await recovered(() => cache.set("k", "old", { tags: ["t"] }));
        await relay.inject({ kind: "stall" });
        const failing = invalidate(cache).catch(() => {});
        // The pause is the condition: the read's deadline must outlast the other's.
        await sleep(500);
        const read = cache.getOrSet("k", () => "new", { tags: ["t"] });
        assert.equal(await read, "new");
        await failing;
      });

      test(`a write after a failed ${name} stands`, async (t) => {
        const { cache, direct } = await failed(t, invalidate);
        await recovered(() => cache.set("k", "new", { tags: ["t"] }));
        await cache.finalize();
        assert.equal(await direct.get("k"), "new");
      });
    }

    test("a delete that a silent server never got is sent later", async (t) => {
      const { cache, direct, relay } = await behindRelay(t, Engine, server, {
        timeoutMs: 1000,
      });
      await direct.set("k", "old");
      await relay.inject({ kind: "blackHole" });
      await assert.rejects(cache.delete("k"), OUTAGE);
      await relay.heal();
      await until(async () => !await direct.has("k"));
    });

    test("several writes after a failed invalidateTags all stand", async (t) => {
      const { cache, direct } = await failed(t, INVALIDATIONS.invalidateTags);
      const keys = range(20).map(String);
      await recovered(() =>
        Promise.all(keys.map((key) => cache.set(key, 1, { tags: ["t"] })))
      );
      assert.deepEqual(await direct.getMany(keys), keys.map(() => 1));
    });

    test("an owed delete goes ahead of a call on another key", async (t) => {
      const { cache, direct } = await failed(t, INVALIDATIONS.delete);
      await recovered(() => cache.set("other", 2));
      assert.equal(await direct.has("k"), false);
    });

    test("past 10,000 owed keys, a clear is owed instead", async (t) => {
      const keys = range(10_001).map(String);
      const { direct } = await failed(t, (cache) => cache.deleteMany(keys));
      await until(async () => !await direct.has("other"));
    });

    test("every owed key is sent, and not only the first few", async (t) => {
      const { cache, direct, relay } = await behindRelay(t, Engine, server);
      const keys = range(500).map(String);
      await direct.setMany([...keys, "other"].map((key) => [key, 1]));
      await relay.inject({ kind: "refuse" });
      await assert.rejects(cache.deleteMany(keys), OUTAGE);
      await relay.heal();
      await until(async () => !(await direct.getMany(keys)).includes(1));
      assert.equal(await direct.get("other"), 1);
    });

    test("finalize stops the retries, and a later call sends what is owed", async (t) => {
      const { cache, direct, relay } = await behindRelay(t, Engine, server);
      await direct.set("k", "old");
      await relay.inject({ kind: "refuse" });
      await assert.rejects(cache.delete("k"), OUTAGE);
      await cache.finalize();
      await relay.heal();
      // Nothing is meant to happen, so there is no condition to wait for.
      await new Promise((resolve) => setTimeout(resolve, 600));
      assert.equal((await relay.status()).open, 0);
      assert.equal(await direct.get("k"), "old");
      await cache.has("other");
      await until(async () => !await direct.has("k"));
    });

    test("a load that adds an owed tag does not hide another instance's invalidation of it", async (t) => {
      const { cache, direct, relay } = await behindRelay(t, Engine, server);
      const owing = await startLoad(cache, "mine");
      await direct.set("witness", 1, { tags: ["t"] });
      await relay.inject({ kind: "refuse" });
      await assert.rejects(cache.invalidateTags(["t"]), OUTAGE);
      // The owed invalidation arrives, and its reply is still on the way back.
      await relay.inject({ kind: "delay", ms: 300 });
      await until(async () => !await direct.has("witness"));
      const ending = owing.addTagAndEnd();
      const other = await startLoad(direct, "theirs");
      await direct.invalidateTags(["t"]);
      await ending;
      await other.addTagAndEnd();
      assert.equal(await direct.get("theirs"), undefined);
    });

    test("an adapter can owe a delete for a failed set", async (t) => {
      const { direct } = await failed(
        t,
        (cache) => cache.set("k", "new").finally(() => oweDelete(cache, ["k"])),
      );
      await until(async () => !await direct.has("k"));
    });

    test("an adapter can owe nothing", async (t) => {
      const { cache } = await failed(
        t,
        (cache) => oweNothing(cache).delete("k"),
      );
      assert.equal(await recovered(() => cache.get("k")), "old");
    });
  });
}

for (const name of ["deleteMany", "clear"]) {
  test(`a ${name} owed to one server does not fail the calls on another`, async (t) => {
    const healthy = await startMemcached();
    const relay = await startRelay(memcached);
    const servers = [healthy, relay].map(({ host, port }) => ({ host, port }));
    const cache = new MemCacher(`fleet-${name}`, { servers });
    t.after(async () => {
      await cache.finalize();
      await Promise.all([healthy.stop(), relay.stop()]);
    });
    const keys = range(40).map(String);
    await cache.setMany(keys.map((key) => [key, "old"]));
    await relay.inject({ kind: "refuse" });
    await assert.rejects(cache[name](keys), OUTAGE);

    const written = [];
    for (const key of keys) {
      await cache.set(key, "new").then(() => written.push(key), () => {});
    }
    assert.ok(written.length > 0 && written.length < keys.length);
    assert.deepEqual(await cache.getMany(written), written.map(() => "new"));
    await relay.heal();
    assert.ok(!(await recovered(() => cache.getMany(keys))).includes("old"));
  });
}

for (const [title, Engine, server] of SERVERS) {
  test(`${title}: two instances of one child keep their calls in order, and share what is owed`, async (t) => {
    const { cache, relay } = await behindRelay(t, Engine, server);
    const held = cache.namespace("acme");
    await held.set("k", "old");
    for (const i of range(2500)) cache.namespace(`tenant ${i}`);
    const newer = cache.namespace("acme");
    assert.notEqual(newer, held);
    for (const [first, second] of [[held, newer], [newer, held]]) {
      await Promise.all([
        first.set("a", 1, { tags: ["t"] }),
        second.delete("a"),
      ]);
      assert.equal(await first.get("a"), undefined);
    }
    await relay.inject({ kind: "refuse" });
    await assert.rejects(held.delete("k"), OUTAGE);
    await relay.heal();
    assert.equal(await recovered(() => newer.get("k")), undefined);
  });
}

test("a delete is owed while Redis lacks the replicas to take writes", async (t) => {
  const server = await startRedis();
  t.after(() => server.stop());
  const { host, port } = server;
  await using cache = new RedisCacher("app", { host, port, timeoutMs: 20_000 });
  await cache.set("k", "old");
  await server.command("CONFIG", "SET", "min-replicas-to-write", "1");
  await assert.rejects(cache.delete("k"), OUTAGE);
  await assert.rejects(cache.get("k"), OUTAGE);
  await server.command("CONFIG", "SET", "min-replicas-to-write", "0");
  assert.equal(await recovered(() => cache.get("k")), undefined);
});

test("a delete is owed while Redis cannot save to its disk", async (t) => {
  const folder = temporaryFolder();
  const args = ["--dir", folder, "--save", "3600 1"];
  const server = await startRedis({ args });
  t.after(() => server.stop());
  const { host, port } = server;
  await using cache = new RedisCacher("app", { host, port, timeoutMs: 20_000 });
  await cache.set("k", "old");
  await cache.set("other", "kept");
  // A folder in the snapshot's place makes saving fail, even for root.
  mkdirSync(join(folder, "dump.rdb"));
  await server.command("BGSAVE");
  await until(async () =>
    /rdb_last_bgsave_status:err/.test(await server.command("INFO"))
  );
  await assert.rejects(cache.delete("k"), { message: /MISCONF.*disk/s });
  await assert.rejects(cache.get("k"), OUTAGE);
  assert.equal(await cache.get("other"), "kept");
  await using newcomer = new RedisCacher("app", { host, port });
  assert.equal(await newcomer.get("other"), "kept");
  rmdirSync(join(folder, "dump.rdb"));
  await server.command("SAVE");
  assert.equal(await recovered(() => cache.get("k")), undefined);
});

test("a delete is owed while Memcached is at its limit of connections", async (t) => {
  const server = await startMemcached({ args: ["-c", "40", "-t", "1"] });
  t.after(() => server.stop());
  const { host, port } = server;
  await using cache = new MemCacher("app", { host, port, timeoutMs: 20_000 });
  await cache.set("k", "old");
  await cache.finalize();
  let refusals = 0;
  const others = range(45).map(() =>
    connect(port, host).on("error", () => {}).on("data", () => refusals++)
  );
  await until(() => refusals > 0);
  await assert.rejects(cache.delete("k"), OUTAGE);
  for (const socket of others) socket.destroy();
  assert.equal(await recovered(() => cache.get("k")), undefined);
});

for (const [name, invalidate] of Object.entries(INVALIDATIONS)) {
  test(`${name} is owed while twemproxy cannot reach its server`, async (t) => {
    const relay = await startRelay(memcached);
    const address = `${relay.host}:${relay.port}`;
    const proxy = await startTwemproxy([{ ...relay, address }]);
    t.after(() => Promise.all([proxy.stop(), relay.stop()]));
    const { host, port } = proxy;
    await using cache = new MemCacher(name, { host, port, timeoutMs: 20_000 });
    await recovered(() => cache.set("k", "old", { tags: ["t"] }));
    await relay.inject({ kind: "refuse" });
    await assert.rejects(invalidate(cache), OUTAGE);
    await relay.heal();
    assert.equal(await recovered(() => cache.get("k")), undefined);
  });
}

test("a custom engine owes a delete after an outage, but not after a refusal", async () => {
  const entries = new Map();
  let failure;
  class Flaky extends AbstractEngine {
    Engine = "FLAKY";
    _set(key, value) {
      entries.set(key, value);
    }
    _get(key) {
      return entries.get(key);
    }
    _delete(key) {
      if (failure) throw new CacherEngineError(failure, { message: "No" });
      entries.delete(key);
    }
  }
  await using cache = new Flaky("flaky");
  for (
    const [code, after] of [["OPERATION_FAILED", "old"], ["CONNECTION_LOST"]]
  ) {
    await cache.set("k", "old");
    failure = code;
    await assert.rejects(cache.delete("k"), { code });
    failure = undefined;
    assert.equal(await cache.get("k"), after);
  }
});
