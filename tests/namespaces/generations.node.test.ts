import assert from "node:assert/strict";
import { after, test } from "node:test";
import cache, { CacheRegistry } from "@tundralibs/cacher/namespaces";
import { startAll, startRedis, until } from "../harness/servers.ts";
import {
  allKeys,
  CURRENT,
  fails,
  onRedis,
  redisConfig,
  RESET,
  summaryOf,
} from "./setup.ts";
import { startTap } from "./tap.ts";

const servers = await startAll([
  startRedis(),
  startRedis({ flavour: "redis8" }),
]);
after(async () => {
  await cache.closeNamespace();
  await Promise.all(servers.map((server) => server.stop()));
});

const READY = { ready: true, status: "ready", generation: RESET.generation };

/** The same namespace as another process has it, through a tap. */
async function tapped(server, { name }, onWrite) {
  const tap = await startTap(server, onWrite);
  const handle = new CacheRegistry().addNamespace(redisConfig(tap, { name }));
  return {
    tap,
    handle,
    [Symbol.asyncDispose]: () => tap[Symbol.asyncDispose]().then(handle.close),
  };
}

async function fill(handle, count = 5) {
  await Promise.all(
    Array.from({ length: count - 1 }, (_, i) => handle.cacheSet(`old:${i}`, i)),
  );
  await handle.sortedSetAdd("old:set", { member: "m", score: 1 });
}

for (
  const [kind, server] of [["Redis 7", servers[0]], ["Redis 8", servers[1]]]
) {
  test(`${kind}: a reset empties one namespace, once for each generation`, async () => {
    const handle = onRedis(server);
    await fill(handle, 2500);
    await handle.cacheGet("old:1");
    assert.deepEqual(await handle.ensureGeneration(CURRENT), {
      ready: false,
      status: "missing",
      generation: null,
    });
    await fails(
      handle.resetGeneration({ ...RESET, maxKeys: 2499 }),
      "GENERATION_TOO_LARGE",
    );
    const options = {
      ...RESET,
      guardTtlMilliseconds: 60_000,
      deadlineMs: 40_000,
      scanCount: 500,
      maxKeys: 2500,
      maxRetries: 0,
      acquireGuard: true,
      releaseGuard: true,
      force: false,
    };
    assert.deepEqual(await handle.resetGeneration(options), {
      ...READY,
      reset: true,
      deleted: 2500,
    });
    assert.deepEqual([await allKeys(handle), summaryOf(handle).hits], [[
      RESET.markerKey,
    ], 0]);
    assert.deepEqual([
      await handle.ensureGeneration(CURRENT),
      await handle.cacheTTL(RESET.markerKey),
    ], [READY, -1]);
    assert.equal(
      (await handle.ensureGeneration({ ...CURRENT, generation: "next" }))
        .status,
      "outdated",
    );
    await fill(handle);
    assert.deepEqual(await handle.resetGeneration(options), {
      ...READY,
      reset: false,
      deleted: 0,
    });
    assert.equal(
      (await handle.resetGeneration({ ...options, force: true })).deleted,
      5,
    );
    assert.doesNotMatch(
      await server.command("INFO", "commandstats"),
      /cmdstat_(keys|flush)/,
    );
  });

  test(`${kind}: only the guard's holder resets`, async () => {
    const handle = onRedis(server);
    await fill(handle);
    await fails(
      handle.resetGeneration({ ...RESET, acquireGuard: false }),
      "GENERATION_GUARD_LOST",
    );
    await handle.cacheSet(RESET.guardKey, "rival");
    await fails(handle.resetGeneration(RESET), "GENERATION_GUARD_HELD");
    await fails(
      handle.resetGeneration({ ...RESET, acquireGuard: false }),
      "GENERATION_GUARD_LOST",
    );
    const own = { ...RESET, guardToken: "rival", acquireGuard: false };
    assert.equal(
      (await handle.resetGeneration({ ...own, releaseGuard: false })).deleted,
      5,
    );
    assert.equal(await handle.cacheGet(RESET.guardKey), "rival");
    await handle.resetGeneration(own);
    assert.equal(await handle.cacheExists(RESET.guardKey), false);
    await handle.resetGeneration({
      ...RESET,
      force: true,
      releaseGuard: false,
    });
    assert.ok(await handle.cachePTTL(RESET.guardKey) > 0);
  });

  for (const verdict of ["drop", "orphan"]) {
    test(`${kind}: a reset cut off at each step (${verdict}) is never taken for ready`, async () => {
      const handle = onRedis(server);
      const neighbour = onRedis(server, { name: `${handle.name}.x` });
      await fill(neighbour);
      const seen = new Set();
      for (let step = 1;; step++) {
        await handle.resetGeneration({ ...RESET, generation: "release-1" });
        await fill(handle);
        let writes = 0;
        await using rival = await tapped(
          server,
          handle,
          () => ++writes === step ? verdict : undefined,
        );
        const outcome = await rival.handle.resetGeneration(RESET).catch((
          error,
        ) => error);
        const { status } = await handle.ensureGeneration(CURRENT);
        const left = (await allKeys(handle, { pattern: "old:*" })).length;
        assert.equal(left, status === "outdated" ? 5 : 0, `step ${step}`);
        assert.equal((await allKeys(neighbour)).length, 5);
        if (!rival.tap.dead) {
          assert.deepEqual(outcome, { ...READY, reset: true, deleted: 5 });
          break;
        }
        assert.match(
          outcome.code,
          /^CACHE_(UNAVAILABLE|OUTCOME_UNKNOWN)$/,
          `step ${step}`,
        );
        seen.add(status);
        await handle.cacheDrop(RESET.guardKey);
        assert.equal(
          (await handle.resetGeneration(RESET)).reset,
          status !== "ready",
        );
      }
      assert.deepEqual([...seen], ["outdated", "pending", "ready"]);
    });
  }

  test(`${kind}: a guard taken at any step stops the reset, and stays with its taker`, async () => {
    for (const [nth, status, left] of [[1, "missing", 5], [2, "pending", 0]]) {
      const handle = onRedis(server);
      await fill(handle);
      let commits = 0;
      await using rival = await tapped(server, handle, async (text) => {
        if (text.includes("MULTI") && ++commits === nth) {
          await handle.cacheSet(RESET.guardKey, "taker");
        }
      });
      await fails(rival.handle.resetGeneration(RESET), "GENERATION_GUARD_LOST");
      assert.equal((await handle.ensureGeneration(CURRENT)).status, status);
      assert.equal((await allKeys(handle, { pattern: "old:*" })).length, left);
      assert.equal(await handle.cacheGet(RESET.guardKey), "taker");
    }
  });

  test(`${kind}: a write that slips in is cleared too, within maxRetries`, async () => {
    const handle = onRedis(server);
    let slips = 0;
    await using rival = await tapped(server, handle, async (text) => {
      if (text.includes("MULTI") && slips-- > 0) {
        await handle.cacheSet(`late:${slips}`, 1);
      }
    });
    slips = 2;
    await fails(
      rival.handle.resetGeneration({ ...RESET, maxRetries: 1 }),
      "GENERATION_UNVERIFIED",
    );
    assert.equal((await handle.ensureGeneration(CURRENT)).status, "pending");
    slips = 1;
    assert.equal(
      (await rival.handle.resetGeneration({ ...RESET, maxRetries: 1 })).ready,
      true,
    );
    assert.deepEqual(await allKeys(handle), [RESET.markerKey]);
  });
}

test("a guard that cannot be released fails the reset", async () => {
  const handle = onRedis(servers[1]);
  await using rival = await tapped(servers[1], handle, async (text) => {
    if (text.includes("DELEX")) await handle.cacheDrop(RESET.guardKey);
  });
  await fails(rival.handle.resetGeneration(RESET), "GENERATION_GUARD_LOST");
});

test("a reset waits for work under way, and holds later work in order", async () => {
  const handle = onRedis(servers[0]);
  const subscriber = await handle.createSubscriber();
  const [planning, go] = [Promise.withResolvers(), Promise.withResolvers()];
  const order = [];
  const note = (name, promise) => promise.finally(() => order.push(name));
  const earlier = note(
    "earlier",
    handle.watchTransaction({ keys: ["k"] }, async (session) => {
      planning.resolve();
      await go.promise;
      await session.cacheGet("k");
      return session.multi().cacheSet("old", 1);
    }),
  );
  await planning.promise;
  const resets = [handle.resetGeneration(RESET), handle.resetGeneration(RESET)];
  const [value, member] = [{ n: 1 }, { member: "m", score: 1 }];
  const held = [
    handle.cacheSet("new", value),
    handle.sortedSetAdd("z", member),
    handle.multi().cacheGet("new").exec(),
    handle.publish("a", 1),
    subscriber.subscribe("a", () => {}),
    handle.createSubscriber(),
  ].map((call) => note("held", call));
  value.n = member.score = 2;
  assert.equal(await onRedis(servers[0]).ping(), "PONG");
  assert.deepEqual(order, []);
  go.resolve();
  await earlier;
  assert.deepEqual(
    (await Promise.all(resets)).map(({ deleted, reset }) => [deleted, reset]),
    [[1, true], [0, false]],
  );
  await Promise.all(held);
  assert.deepEqual([
    await handle.cacheGetMany(["old", "new"]),
    await handle.sortedSetScore("z", "m"),
  ], [[undefined, { n: 1 }], 1]);
});

test("a fallback that began before a reset does not store its value after", async () => {
  const handle = onRedis(servers[0]);
  cache.cacheNamespace = handle.name;
  assert.equal(
    await cache.cacheGet(
      "k",
      () => handle.resetGeneration(RESET).then(() => "old"),
    ),
    "old",
  );
  assert.equal(await handle.cacheGet("k"), undefined);
});

test("the deadline ends a reset that waits, or whose server is silent, and frees held work", async () => {
  const handle = onRedis(servers[0]);
  const go = Promise.withResolvers();
  const slow = handle.watchTransaction(
    { keys: ["k"] },
    (session) => go.promise.then(() => session.multi()),
  );
  const waiting = handle.resetGeneration({ ...RESET, deadlineMs: 50 });
  await Promise.all([fails(waiting, "TIMEOUT"), handle.cacheSet("k2", 1)]);
  go.resolve();
  await slow;

  const wake = Promise.withResolvers();
  await using rival = await tapped(
    servers[0],
    handle,
    (text) => text.includes("SCAN") ? wake.promise : undefined,
  );
  await rival.handle.ready();
  await fails(
    rival.handle.resetGeneration({ ...RESET, deadlineMs: 300 }),
    "TIMEOUT",
  );
  wake.resolve();
  await until(async () => !await rival.handle.cacheExists(RESET.guardKey));
  assert.deepEqual(await allKeys(rival.handle), ["k2"]);
});

test("bad options are refused before anything is touched", async () => {
  const handle = onRedis(servers[0]);
  for (
    const change of [
      { guardTtlMilliseconds: 1000, deadlineMs: 1000 },
      { guardKey: RESET.markerKey },
      { guardToken: "" },
      { generation: undefined },
      { markerKey: undefined },
      { maxKeys: 0 },
      { scanCount: 1.5 },
      { maxRetries: -1 },
      { force: "yes" },
      { flush: true },
    ]
  ) {
    await fails(
      handle.resetGeneration({ ...RESET, ...change }),
      "INVALID_OPTIONS",
    );
  }
  await fails(
    handle.resetGeneration({ ...RESET, markerKey: "a*" }),
    "INVALID_KEY",
  );
  assert.equal(handle.status, "IDLE");
});
