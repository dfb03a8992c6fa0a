// The calls that every type of handle has.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { runInNewContext } from "node:vm";
import cache from "@tundralibs/cacher/namespaces";
import * as fc from "fast-check";
import {
  startAll,
  startMemcached,
  startRedis,
  until,
} from "../harness/servers.ts";
import {
  allKeys,
  CURRENT,
  fails,
  onMemcached,
  onNode,
  onRedis,
  RESET,
  summaryOf,
  throws,
} from "./setup.ts";

const servers = await startAll([
  startRedis(),
  startRedis({ flavour: "redis8" }),
  startMemcached({ args: ["-I", "8m"] }),
]);
after(async () => {
  await cache.closeNamespace();
  await Promise.all(servers.map((server) => server.stop()));
});

const MIB = 1024 * 1024;
const KINDS = {
  node: onNode,
  "Redis 7": () => onRedis(servers[0]),
  "Redis 8": () => onRedis(servers[1]),
  memcached: () => onMemcached(servers[2]),
};
const between = (value, low, high) =>
  assert.ok(
    value > low && value <= high,
    `${value} is not in (${low}, ${high}]`,
  );

for (const [kind, open] of Object.entries(KINDS)) {
  test(`${kind}: typed values come back, and null is not a miss`, async () => {
    const handle = open();
    const values = [null, false, 0, -1.5, "", "12", "~{}\n1", "\ud800", [
      [],
      {},
    ], JSON.parse('{"__proto__":{"a":1}}')];
    const keys = values.map((_, i) => `v:${i}`);
    for (const [i, value] of values.entries()) {
      assert.equal(await handle.cacheSet(keys[i], value), true);
      assert.deepEqual(await handle.cacheGet(keys[i]), value);
    }
    assert.deepEqual(await handle.cacheGetMany(["none", ...keys]), [
      undefined,
      ...values,
    ]);
    assert.equal(await handle.cacheExists("v:0"), true);
    assert.equal(await handle.cacheDrop("v:0"), 1);
    assert.equal(await handle.cacheExists("v:0"), false);
    assert.equal(await handle.cacheDrop(["v:0", "v:1", "v:1", "v:2"]), 2);
    assert.deepEqual([summaryOf(handle).hits, summaryOf(handle).misses], [
      20,
      1,
    ]);
  });

  test(`${kind}: a condition decides whether a write happens`, async () => {
    const handle = open();
    const owner = { id: 1, at: { b: 2, a: 1 } };
    const reordered = { at: { a: 1, b: 2 }, id: 1 };
    assert.equal(await handle.cacheSet("k", 1, { ifExisting: true }), false);
    assert.equal(await handle.cacheSet("k", 1, { ifEqual: null }), false);
    assert.equal(await handle.cacheSet("k", null, { ifMissing: true }), true);
    assert.equal(await handle.cacheSet("k", 2, { ifMissing: true }), false);
    assert.equal(await handle.cacheSet("k", 3, { ifEqual: null }), true);
    assert.equal(await handle.cacheSet("k", 4, { ifEqual: "3" }), false);
    assert.equal(await handle.cacheSet("k", owner, { ifExisting: true }), true);
    assert.equal(
      await handle.cacheSet("k", owner, { ifEqual: reordered }),
      true,
    );
    assert.equal(await handle.cacheDropIfEqual("k", { id: 1 }), false);
    assert.equal(await handle.cacheDropIfEqual("k", reordered), true);
    assert.equal(await handle.cacheDropIfEqual("k", reordered), false);
  });

  test(`${kind}: calls on a key take effect in order, awaited or not`, async () => {
    const handle = open();
    assert.deepEqual(
      await Promise.all([
        handle.cacheSet("k", 1),
        handle.cacheSet("k", 2, { ifEqual: 1 }),
        handle.cacheGet("k"),
        handle.cacheDropIfEqual("k", 2),
        handle.cacheExists("k"),
      ]),
      [true, true, 2, true, false],
    );
  });

  test(`${kind}: each expiry policy sets the lifetime`, async () => {
    const handle = open();
    assert.deepEqual(
      [await handle.cacheTTL("k"), await handle.cachePTTL("k")],
      [-2, -2],
    );
    assert.equal(await handle.cacheExpire("k", { seconds: 5 }), false);
    await handle.cacheSet("k", 1, { ttlSeconds: 900 });
    between(await handle.cacheTTL("k"), 850, 901);
    await handle.cacheSet("k", 2, { keepTTL: true });
    await handle.cacheSet("k", 3, { ifEqual: 2, keepTTL: true });
    between(await handle.cachePTTL("k"), 850_000, 901_000);
    await handle.cacheSet("k", 4, { ifExisting: true, noExpiry: true });
    assert.deepEqual(
      [await handle.cacheTTL("k"), await handle.cachePTTL("k")],
      [-1, -1],
    );
    assert.equal(await handle.cacheExpire("k", { seconds: 600 }), true);
    between(await handle.cacheTTL("k"), 550, 601);
    assert.equal(await handle.cacheExpire("k", { milliseconds: 90_000 }), true);
    between(await handle.cacheTTL("k"), 40, 91);
    await handle.cacheSet("k", 5);
    if (kind === "node") between(await handle.cacheTTL("k"), 250, 300);
    else assert.equal(await handle.cacheTTL("k"), -1);
    await handle.cacheSet("new", 1, {
      ifMissing: true,
      ttlMilliseconds: 70_000,
    });
    between(await handle.cacheTTL("new"), 20, 71);
  });

  test(`${kind}: the limit is 5 MiB of encoded bytes, and a refusal loses nothing`, async () => {
    const handle = open();
    const largest = "x".repeat(5 * MIB - 2);
    await handle.cacheSet("k", largest);
    await fails(handle.cacheSet("k", `${largest}x`), "VALUE_TOO_LARGE");
    await fails(handle.cacheSet("k", "語".repeat(2 * MIB)), "VALUE_TOO_LARGE");
    assert.ok(await handle.cacheGet("k") === largest);
  });

  test(`${kind}: health calls answer`, async () => {
    const handle = open();
    await handle.ready({ timeoutMs: 10_000 });
    assert.equal(await handle.ping(), "PONG");
    assert.match(
      await handle.info(" Server"),
      handle.type === "redis" ? /^redis_version:\d/m : /^hits:0/m,
    );
    await fails(handle.info("everything"), "INVALID_OPTIONS");
    const { seconds, microseconds } = await handle.time();
    between(seconds * 1000 + microseconds / 1000 - Date.now(), -60_000, 1000);
    between(microseconds, -1, 999_999);
  });

  test(`${kind}: a closed handle refuses calls until ready()`, async () => {
    const handle = open();
    const earlier = handle.cacheSet("k", 1);
    await Promise.all([handle.close(), handle.close()]);
    assert.equal(await earlier, true);
    await fails(handle.cacheGet("k"), "NAMESPACE_CLOSED");
    await handle.ready();
    assert.equal(await handle.cacheGet("k"), kind === "node" ? undefined : 1);
  });

  if (kind === "memcached") continue;

  test(`${kind}: scan and inspect page through one namespace`, async () => {
    const [handle, other] = [open(), open()];
    const keys = Array.from({ length: 30 }, (_, i) => `item:${i}`).sort();
    await Promise.all(
      keys.map((key) => handle.cacheSet(key, { key }, { noExpiry: true })),
    );
    await handle.cacheSet("solo", null, { ttlSeconds: 900 });
    await other.cacheSet("item:other", 1);
    assert.deepEqual(
      await allKeys(handle, { pattern: "item:*", count: 7 }),
      keys,
    );
    assert.equal((await allKeys(handle, { pattern: "item:?" })).length, 10);
    assert.notEqual(
      (await handle.inspect({ cursor: 0, count: 1000, limit: 2 })).cursor,
      "0",
    );

    const page = { pattern: "item:7", count: 1000 };
    const entry = { key: "item:7", type: "string", ttlMilliseconds: -1 };
    assert.deepEqual(await handle.inspect({ ...page, includeValue: true }), {
      cursor: "0",
      entries: [{ ...entry, value: { key: "item:7" } }],
    });
    assert.deepEqual(
      (await handle.inspect({ ...page, includeValue: false })).entries,
      [entry],
    );
    const [solo] =
      (await handle.inspect({ pattern: "solo", count: 1000 })).entries;
    assert.equal(solo.value, null);
    between(solo.ttlMilliseconds, 850_000, 900_000);
    assert.deepEqual([summaryOf(handle).hits, summaryOf(handle).misses], [
      0,
      0,
    ]);
  });
}

test("a lifetime in milliseconds runs out", async () => {
  await Promise.all(
    Object.values(KINDS).map(async (open) => {
      const handle = open();
      assert.equal(
        await handle.cacheSet("k", 1, { ttlMilliseconds: 20 }),
        true,
      );
      await until(async () => !await handle.cacheExists("k"));
    }),
  );
});

test("Redis holds a value as JSON with sorted keys, under its namespace", async () => {
  const handle = onRedis(servers[0]);
  await handle.cacheSet("user:42", { z: [{ b: -0, a: 1 }], a: null });
  assert.equal(
    await servers[0].command("GET", `${handle.name}:user:42`),
    '{"a":null,"z":[{"a":1,"b":0}]}',
  );
});

test("any JSON value equals itself with its keys reversed", async () => {
  const handle = onNode();
  const reverse = (value) => {
    if (Array.isArray(value)) return value.map(reverse);
    if (typeof value !== "object" || !value) return value;
    return Object.fromEntries(
      Object.entries(value).reverse().map(([k, v]) => [k, reverse(v)]),
    );
  };
  await fc.assert(
    fc.asyncProperty(fc.jsonValue(), async (value) => {
      await handle.cacheSet("k", value);
      assert.deepEqual(
        await handle.cacheGet("k"),
        JSON.parse(JSON.stringify(value)),
      );
      assert.equal(await handle.cacheDropIfEqual("k", reverse(value)), true);
    }),
    { seed: 5, numRuns: 200 },
  );
});

test("plain values from another realm, or with no prototype, are accepted", async () => {
  const handle = onNode();
  await handle.cacheSet("k", [
    runInNewContext("({ a: [1] })"),
    Object.create(null),
  ]);
  assert.deepEqual(await handle.cacheGet("k"), [{ a: [1] }, {}]);
});

test("unsupported values are refused, alone or nested", async () => {
  const handle = onNode();
  const loop = {};
  loop.self = loop;
  await handle.cacheSet("k", "kept");
  for (
    const bad of [
      undefined,
      NaN,
      Infinity,
      -Infinity,
      1n,
      Symbol(),
      () => {},
      new Date(),
      new Map(),
      new Uint8Array(1),
      new (class Point {})(),
      new (class List extends Array {})(),
      loop,
      new Array(1),
      Object.create({ a: 1 }),
    ]
  ) {
    await fails(handle.cacheSet("k", bad), "INVALID_VALUE");
    await fails(handle.cacheSet("k", { a: [bad] }), "INVALID_VALUE");
    await fails(handle.cacheSet("k", 1, { ifEqual: bad }), "INVALID_VALUE");
    await fails(handle.cacheDropIfEqual("k", bad), "INVALID_VALUE");
  }
  let doubling = [0];
  for (let i = 0; i < 60; i++) doubling = [doubling, doubling];
  await fails(handle.cacheSet("k", doubling), "VALUE_TOO_LARGE");
  assert.equal(await handle.cacheGet("k"), "kept");
});

test("conflicting or invalid options are refused", async () => {
  const handle = onNode();
  for (
    const options of [
      { ifMissing: true, ifExisting: true },
      { ifMissing: true, ifEqual: null },
      { ttlSeconds: 1, ttlMilliseconds: 1 },
      { keepTTL: true, noExpiry: true },
      { ttlSeconds: 1, keepTTL: true },
      { ttlSeconds: 0 },
      { ttlSeconds: 1.5 },
      { ttlMilliseconds: -1 },
      { ttlSeconds: null },
      { ifMissing: "yes" },
      { ttl: 5 },
      60,
      null,
    ]
  ) await fails(handle.cacheSet("k", 1, options), "INVALID_OPTIONS");
  for (
    const lifetime of [undefined, 5, {}, { seconds: 0 }, {
      seconds: 1,
      milliseconds: 1,
    }]
  ) {
    await fails(handle.cacheExpire("k", lifetime), "INVALID_OPTIONS");
  }
  for (
    const page of [{ count: 0 }, { pattern: "[ab]" }, {
      pattern: `${handle.name}:*`,
    }, { cursor: "x" }]
  ) {
    await fails(handle.scan(page), "INVALID_OPTIONS");
  }
  await fails(handle.cacheGetMany("k"), "INVALID_OPTIONS");
  assert.equal(await handle.cacheExists("k"), false);
});

test("keys are segments of at most 512 bytes, without the namespace", async () => {
  const handle = onNode();
  for (const key of ["a", "A.b_c-9:d", "k".repeat(512), handle.name]) {
    assert.equal(await handle.cacheSet(key, 1), true);
  }
  for (
    const key of [
      "",
      "k".repeat(513),
      ":a",
      "a:",
      "a::b",
      "a*",
      "a b",
      "a/b",
      "a\n",
      "é",
      7,
      undefined,
      `${handle.name}:a`,
    ]
  ) {
    await fails(handle.cacheSet(key, 1), "INVALID_KEY");
    await fails(handle.cacheGet(key), "INVALID_KEY");
    await fails(handle.cacheDrop(["a", key]), "INVALID_KEY");
  }
  assert.equal(await handle.cacheGet("a"), 1);
});

test("what a type cannot do is refused by name", async () => {
  for (const handle of [onNode(), onMemcached(servers[2])]) {
    const point = { longitude: 0, latitude: 0 };
    for (
      const [call, ...args] of [
        ["geoAdd", "k", { ...point, member: "m" }],
        ["geoRemove", "k", "m"],
        ["geoSearch", "k", { from: point, radius: 1 }],
        ["sortedSetAdd", "k", { member: "m", score: 1 }],
        ["sortedSetRemove", "k", "m"],
        ["sortedSetRemoveByScore", "k", { min: 0, max: 1 }],
        ["sortedSetCount", "k"],
        ["sortedSetRange", "k"],
        ["sortedSetRangeByScore", "k"],
        ["sortedSetRank", "k", "m"],
        ["sortedSetScore", "k", "m"],
        ["watchTransaction", { keys: ["k"] }, () => {}],
        ["resetGeneration", RESET],
        ["ensureGeneration", CURRENT],
        ["publish", "news", 1],
        ["createSubscriber"],
      ]
    ) {
      await fails(
        handle[call](...args),
        "NOT_SUPPORTED",
        new RegExp(`^${call} needs a Redis`),
      );
    }
    throws(() => handle.multi(), "NOT_SUPPORTED");
  }
  await fails(onMemcached(servers[2]).scan(), "NOT_SUPPORTED");
});
