// Geo, sorted sets, transactions and pub/sub, through a handle.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import cache from "@tundralibs/cacher/namespaces";
import { startAll, startRedis, until } from "../harness/servers.ts";
import { fails, onRedis, throws } from "./setup.ts";

const servers = await startAll([
  startRedis(),
  startRedis({ flavour: "redis8" }),
]);
after(async () => {
  await cache.closeNamespace();
  await Promise.all(servers.map((server) => server.stop()));
});

const LISBON = { longitude: -9.1393, latitude: 38.7223 };
const CITIES = [
  { ...LISBON, member: "lisbon" },
  { longitude: -9.3817, latitude: 38.8029, member: "sintra" },
  { longitude: -8.6291, latitude: 41.1579, member: "porto" },
];
const SCORES = [{ member: "a", score: 10 }, { member: "b", score: 20 }, {
  member: "c",
  score: 30,
}];

for (
  const [kind, server] of [["Redis 7", servers[0]], ["Redis 8", servers[1]]]
) {
  test(`${kind}: geo members are found by circle or box, from a point or a member`, async () => {
    const handle = onRedis(server);
    assert.equal(await handle.geoAdd("cities", CITIES.slice(1)), 2);
    assert.equal(await handle.geoAdd("cities", CITIES[0]), 1);
    const find = (options) =>
      handle.geoSearch("cities", { from: LISBON, ...options });
    for (
      const [unit, radius] of [["m", 50_000], ["km", 50], ["mi", 31], [
        "ft",
        164_000,
      ]]
    ) {
      assert.deepEqual(await find({ radius, unit, sort: "ASC" }), [
        "lisbon",
        "sintra",
      ]);
    }
    const wide = { radius: 400, unit: "km" };
    assert.deepEqual(await find({ ...wide, sort: "DESC", count: 2 }), [
      "porto",
      "sintra",
    ]);
    assert.deepEqual(
      await find({ ...wide, from: { member: "porto" }, count: 1 }),
      ["porto"],
    );
    assert.equal((await find({ ...wide, count: 2, any: true })).length, 2);
    assert.deepEqual(await find({ width: 10, height: 700, unit: "km" }), [
      "lisbon",
    ]);
    for (
      const bad of [{}, { ...wide, width: 1, height: 1 }, { width: 1 }, {
        ...wide,
        unit: "yd",
      }, { ...wide, any: true }]
    ) {
      await fails(find(bad), "INVALID_OPTIONS");
    }
    await fails(
      handle.geoAdd("cities", { ...CITIES[0], latitude: 90 }),
      "INVALID_OPTIONS",
    );
    assert.equal(await handle.geoRemove("cities", "porto"), 1);
    assert.equal(await handle.geoRemove("cities", ["porto", "sintra"]), 1);
  });

  test(`${kind}: sorted sets add, range, count, rank and remove`, async () => {
    const handle = onRedis(server);
    assert.equal(await handle.sortedSetAdd("z", SCORES), 3);
    assert.deepEqual(
      await handle.sortedSetRange("z", {
        start: 0,
        stop: -1,
        withScores: true,
      }),
      SCORES,
    );
    assert.deepEqual(await handle.sortedSetRange("z", { start: 1, stop: 1 }), [
      "b",
    ]);
    assert.deepEqual(
      await handle.sortedSetRangeByScore("z", { min: "(10", max: "+inf" }),
      ["b", "c"],
    );
    assert.deepEqual(
      await handle.sortedSetRangeByScore("z", {
        min: 0,
        max: 99,
        offset: 1,
        count: 1,
        withScores: true,
      }),
      [SCORES[1]],
    );
    assert.deepEqual([
      await handle.sortedSetCount("z"),
      await handle.sortedSetCount("z", { min: 15, max: 25 }),
    ], [3, 1]);
    assert.deepEqual([
      await handle.sortedSetRank("z", "a"),
      await handle.sortedSetRank("z", "x"),
    ], [0, null]);
    assert.equal(
      await handle.sortedSetAdd("z", { member: "a", score: 1 }, {
        ifMissing: true,
        changed: true,
      }),
      0,
    );
    assert.equal(
      await handle.sortedSetAdd("z", [{ member: "a", score: 0 }, {
        member: "x",
        score: 1,
      }], { ifExisting: true, changed: true }),
      1,
    );
    assert.deepEqual([
      await handle.sortedSetScore("z", "a"),
      await handle.sortedSetScore("z", "x"),
    ], [0, null]);
    await fails(
      handle.sortedSetAdd("z", SCORES, { ifMissing: true, ifExisting: true }),
      "INVALID_OPTIONS",
    );
    await fails(handle.sortedSetRemoveByScore("z", {}), "INVALID_OPTIONS");
    await fails(handle.sortedSetAdd("z*", SCORES), "INVALID_KEY");
    assert.equal(
      await handle.sortedSetRemoveByScore("z", { min: "-inf", max: 0 }),
      1,
    );
    assert.equal(await handle.sortedSetRemove("z", ["b", "x"]), 1);
    assert.deepEqual(await handle.sortedSetRange("z"), ["c"]);
  });

  test(`${kind}: a structure is a key like any other`, async () => {
    const handle = onRedis(server);
    await handle.sortedSetAdd("z", SCORES);
    assert.deepEqual((await handle.inspect({ count: 1000 })).entries, [{
      key: "z",
      type: "zset",
      ttlMilliseconds: -1,
    }]);
    assert.equal(await handle.cacheExists("z"), true);
    assert.equal(await handle.cacheExpire("z", { seconds: 900 }), true);
    assert.ok(await handle.cacheTTL("z") > 850);
    assert.equal(await handle.cacheDrop("z"), 1);
  });

  test(`${kind}: exec gives an envelope for each operation, and rolls nothing back`, async () => {
    const handle = onRedis(server);
    const builder = handle.multi()
      .cacheSet("k", { b: 1, a: null })
      .cacheSet("k", 2, { ifMissing: true })
      .cacheSet("k", null, { ifEqual: { a: null, b: 1 }, ttlSeconds: 900 })
      .cacheSet("k", 3, { ifEqual: null, keepTTL: true })
      .cacheSet("absent", 1, { ifExisting: true })
      .cacheGet("k")
      .cacheGet("absent")
      .sortedSetAdd("k", SCORES)
      .cacheExists("k")
      .cacheDropIfEqual("k", 4)
      .cacheSet("forever", 1)
      .geoAdd("cities", CITIES[0])
      .cacheExpire("cities", { seconds: 900 })
      .geoRemove("cities", "lisbon")
      .sortedSetAdd("z", SCORES)
      .sortedSetRemove("z", "a")
      .sortedSetRemoveByScore("z", { min: 30, max: 30 })
      .cacheDrop(["z", "absent"])
      .publish("news", 1);
    const replies = await builder.exec();
    assert.deepEqual(
      replies.map(({ result, error }) => error === null ? result : error.code),
      [
        true,
        false,
        true,
        true,
        false,
        3,
        undefined,
        "CACHE_COMMAND_FAILED",
        true,
        false,
        true,
        1,
        true,
        1,
        3,
        1,
        1,
        1,
        0,
      ],
    );
    assert.ok(await handle.cacheTTL("k") > 850);
    assert.equal(await handle.cacheTTL("forever"), -1);
    await fails(builder.exec(), "TRANSACTION_INVALID");
    throws(() => builder.cacheGet("k"), "TRANSACTION_INVALID");
    assert.deepEqual(await handle.multi().exec(), []);
  });

  test(`${kind}: a transaction with a bad operation runs none`, async () => {
    const handle = onRedis(server);
    const builder = handle.multi().cacheSet("k", 1);
    throws(() => builder.cacheSet("other", new Date()), "INVALID_VALUE");
    await fails(builder.exec(), "INVALID_VALUE");
    await fails(
      handle.multi().cacheSet("k", 1).geoAdd("g", { member: "m" }).exec(),
      "INVALID_OPTIONS",
    );
    assert.equal(await handle.cacheExists("k"), false);
  });

  test(`${kind}: a planner reads through its session, and runs again after a change`, async () => {
    const handle = onRedis(server);
    await handle.cacheSet("doc", { version: 1 }, { noExpiry: true });
    await handle.sortedSetAdd("z", SCORES);
    let runs = 0;
    const replies = await handle.watchTransaction({
      keys: ["doc"],
      maxRetries: 1,
      deadlineMs: 20_000,
    }, async (session) => {
      const doc = await session.cacheGet("doc");
      assert.deepEqual(
        await Promise.all([
          session.cacheGetMany(["doc", "none"]),
          session.cacheExists("doc"),
          session.cacheTTL("doc"),
          session.cachePTTL("none"),
          session.sortedSetRange("z", { start: 0, stop: 0 }),
          session.sortedSetRangeByScore("z", { min: 30, max: 30 }),
          session.sortedSetCount("z"),
        ]),
        [[doc, undefined], true, -1, -2, ["a"], ["c"], 3],
      );
      if (++runs === 1) await handle.cacheSet("doc", { version: 5 });
      return session.multi().cacheSet("doc", { version: doc.version + 1 }, {
        noExpiry: true,
      });
    });
    assert.deepEqual([replies, runs], [[{ result: true, error: null }], 2]);
    assert.deepEqual(await handle.cacheGet("doc"), { version: 6 });
  });

  test(`${kind}: a watched transaction that cannot finish writes nothing`, async () => {
    const handle = onRedis(server);
    const watch = (planner, options?) =>
      handle.watchTransaction({ keys: ["k"], ...options }, planner);
    const write = (session) => session.multi().cacheSet("out", 1);
    let runs = 0;
    await fails(
      watch(
        (session) => handle.cacheSet("k", ++runs).then(() => write(session)),
        {
          maxRetries: 2,
        },
      ),
      "TRANSACTION_CONFLICT",
    );
    assert.equal(runs, 3);
    await fails(
      watch(() => new Promise(() => {}), { deadlineMs: 50 }),
      "TIMEOUT",
    );
    for (
      const planner of [
        () => {},
        () => write(handle),
        (session) => write(session).exec(),
      ]
    ) {
      await fails(watch(planner), "TRANSACTION_INVALID");
    }
    await assert.rejects(
      watch(() => Promise.reject(new RangeError("mine"))),
      RangeError,
    );
    await fails(watch(write, { keys: [] }), "INVALID_OPTIONS");
    await fails(watch((session) => session.cacheGet("a b")), "INVALID_KEY");
    assert.equal(await handle.cacheExists("out"), false);
  });

  test(`${kind}: a subscriber hears its own namespace's typed messages, once each`, async () => {
    const [handle, other] = [onRedis(server), onRedis(server)];
    const subscriber = await handle.createSubscriber({ timeoutMs: 10_000 });
    const [heard, logged] = [[], []];
    const hear = (value, channel) => heard.push([value, channel]);
    const broken = () => Promise.reject(new RangeError("mine"));
    const { error } = console;
    console.error = (_, cause) => logged.push(cause);
    try {
      for (const callback of [broken, hear, hear]) {
        await subscriber.subscribe(
          "events:a",
          callback,
        );
      }
      assert.equal(await other.publish("events:a", "theirs"), 0);
      assert.equal(await handle.publish("events:a", { id: "7" }), 1);
      await until(() => logged.length > 0);
    } finally {
      console.error = error;
    }
    await subscriber.unsubscribe("events:a", broken);
    await handle.multi().publish("events:a", null).exec();
    await until(() => heard.length > 1);
    assert.deepEqual(heard, [[{ id: "7" }, "events:a"], [null, "events:a"]]);
    assert.ok(logged[0] instanceof RangeError);
    await subscriber.unsubscribe("events:a");
    assert.equal(await handle.publish("events:a", 1), 0);
    await Promise.all([subscriber.close(), subscriber.close()]);
    await fails(subscriber.subscribe("events:a", hear), "SUBSCRIBER_CLOSED");
  });
}

test("channels follow the rules of keys, up to 256 bytes", async () => {
  const handle = onRedis(servers[0]);
  const subscriber = await handle.createSubscriber();
  assert.equal(await handle.publish("c".repeat(256), 1), 0);
  for (
    const channel of ["", "c".repeat(257), "a:*", "a::b", `${handle.name}:a`]
  ) {
    await fails(handle.publish(channel, 1), "INVALID_CHANNEL");
    await fails(subscriber.subscribe(channel, () => {}), "INVALID_CHANNEL");
  }
  await fails(handle.publish("a", undefined), "INVALID_VALUE");
});

test("closing a namespace closes its subscribers", async () => {
  const handle = onRedis(servers[0]);
  const subscriber = await handle.createSubscriber();
  await subscriber.subscribe("a", () => {});
  await handle.close();
  await until(async () =>
    await servers[0].command("PUBLISH", `${handle.name}:a`, "1") === "0"
  );
  await subscriber.close();
});

test("Redis 8.4 compares with its own IFEQ and DELEX", async () => {
  const handle = onRedis(servers[1]);
  await handle.cacheSet("k", 1);
  await servers[1].command("CONFIG", "RESETSTAT");
  assert.equal(await handle.cacheSet("k", 2, { ifEqual: 1 }), true);
  assert.equal(await handle.cacheDropIfEqual("k", 2), true);
  const commands = await servers[1].command("INFO", "commandstats");
  assert.match(commands, /cmdstat_delex/);
  assert.doesNotMatch(commands, /cmdstat_eval/);
});
