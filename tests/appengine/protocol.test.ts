// App Engine's protocol on the wire. The hex is laid out from its field numbers, not by our encoder.

import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { after, test } from "node:test";
import { MemCacher } from "@tundralibs/cacher";
import { createProxy } from "@tundralibs/cacher-proxy";
import { AppEngineMemcache } from "@tundralibs/cacher/appengine";
import { startMemcached } from "../harness/servers.ts";
import { open, rpcClient } from "./rpc.ts";

const memcached = await startMemcached({ args: ["-m", "256"] });
const proxy = createProxy({ upstream: memcached.address, maxBatch: 100 });
const cache = new MemCacher("appengine", { host: memcached.address });
const typed = new AppEngineMemcache(cache);
after(async () => {
  await Promise.all([proxy.close(), cache.finalize()]);
  await memcached.stop();
});

const post = (init, to = proxy) =>
  to.fetchAppEngine(new Request("http://localhost/rpc_http", init));
const { send, call, callRaw } = rpcClient(post);
const hex = (text) => Buffer.from(text.replaceAll(" ", ""), "hex");
const bytes = (text) => Buffer.from(text);
const exchange = async (method, request, response) =>
  assert.deepEqual(await callRaw(method, hex(request)), hex(response));

test("answers a Set and a Get captured from Google's SDKs", async () => {
  const set =
    "12086d656d63616368651a0353657422170b12016b1a017625010000002801353c0000000c3a016e2a0174";
  assert.equal((await send(hex(set))).toString("hex"), "0a020801");
  assert.match(
    (await callRaw("Get", hex("0a016b12016e2001"))).toString("hex"),
    /^0b12016b1a0176250100000029[\da-f]{16}0c$/,
  );
  assert.equal(await typed.get("k", { namespace: "n" }), "v");
});

test("a miss and a flush have a response, though it is empty", async () => {
  const envelope = (method) =>
    Buffer.concat([
      hex("1208"),
      bytes("memcache"),
      hex("1a"),
      Buffer.of(method.length),
      bytes(method),
      hex("2200"),
    ]);
  for (const method of ["Get", "FlushAll"]) {
    assert.equal((await send(envelope(method))).toString("hex"), "0a00");
  }
});

test("BatchIncrement gives a status for each item, in order", async () => {
  await typed.setMulti({ a: 10, t: "text" }, { namespace: "b" });
  await exchange(
    "BatchIncrement",
    // In "b": a by default; a down 3; a missing m; t; a new n, from 7 with flags 3.
    "0a0162 12030a0161 12070a0161 1003 1802 12030a016d 12030a0174 120a0a016e 2807 3503000000",
    "0a04080b1001 0a0408081001 0a021002 0a021003 0a0408081001",
  );
  assert.equal(await typed.get("n", { namespace: "b" }), 8);
});

test("Increment tells a missing key from text", async () => {
  await exchange("Increment", "0a016d", "1002");
  await typed.set("t", "text");
  await assert.rejects(callRaw("Increment", hex("0a0174")), /application 6: /);
});

test("a delete lock keeps ADD and REPLACE out, and shows in a peek", async () => {
  await typed.set("l", "v");
  await exchange("Delete", "0b 12016c 1d3c000000 0c 0b 12016d 0c", "0801 0802");
  await exchange("Get", "0a016c", "");
  await exchange(
    "Set",
    "0b 12016c 1a00 2802 0c 0b 12016c 1a00 2803 0c",
    "0802 0802",
  );
  const peek = async () =>
    (await call("Get", { keys: [bytes("l")], forPeek: true })).items[0];
  const inAMinute = (time) =>
    Math.abs(Number(time) - Date.now() / 1000 - 60) < 20;
  const lock = await peek();
  assert.ok(lock.isDeleteLocked && inAMinute(lock.timestamps.deleteLock));
  await typed.set("l", "v", { time: 60 });
  const item = await peek();
  assert.ok(!item.isDeleteLocked && inAMinute(item.timestamps.expiration));
});

test("values have the flags that Python's SDK reads", async () => {
  const values = {
    bytes: Uint8Array.of(65),
    text: "é",
    int: -3,
    long: 4n,
    bool: true,
    json: { a: 1 },
  };
  await typed.setMulti(values);
  const { items } = await call("Get", { keys: Object.keys(values).map(bytes) });
  assert.deepEqual(
    items.map(({ flags, value }) => [flags, String(Buffer.from(value))]),
    [[0, "A"], [1, "é"], [3, "-3"], [4, "4"], [5, "1"], [6, '{"a":1}']],
  );
  for (
    const [flags, value] of [[2, hex("80044b01")], [1, hex("ff")], [
      3,
      hex("41"),
    ]]
  ) {
    await call("Set", { items: [{ key: bytes("foreign"), value, flags }] });
    assert.deepEqual(await typed.get("foreign"), new Uint8Array(value));
  }
});

test("a value that is too large fails its item, or says why if it is alone", async () => {
  const item = (size) => ({
    key: bytes(`size:${size}`),
    value: Buffer.alloc(size),
  });
  const { statuses } = await call("Set", { items: [item(1_000_001), item(1)] });
  assert.deepEqual(statuses, [3, 1]);
  await assert.rejects(
    call("Set", { items: [item(1_000_001)] }),
    /application 6: .*limit of 1000000/,
  );
});

test("a Get stops at 32 MiB, and says so", async () => {
  await typed.set("wide", new Uint8Array(700_000));
  const { items, statuses } = await call("Get", {
    keys: Array(49).fill(bytes("wide")),
  });
  assert.equal(items.length, 47);
  assert.deepEqual(statuses.slice(45), [1, 1, 3, 3]);
});

test("bad calls get the protocol's errors and change nothing", async () => {
  await typed.set("kept", 1);
  const kept = { key: bytes("kept"), value: bytes("2") };
  const huge = {
    method: "POST",
    body: "x",
    headers: { "content-length": "99999999" },
  };
  for (
    const [attempt, pattern] of [
      [() => callRaw("Get", hex(""), "datastore_v3"), /rpc 1: /],
      [() => callRaw("constructor", hex("")), /rpc 1: /],
      [async () => open(await send(hex("ff"))), /rpc 2: /],
      [() => callRaw("Set", hex("0b12046b657074")), /rpc 2: /],
      [() => callRaw("Get", Buffer.alloc(100_000, 0x7b)), /rpc 2: /],
      [() => call("Get", { keys: Array(101).fill(kept.key) }), /rpc 5: /],
      [() => callRaw("Get", Buffer.alloc(10_000_000, hex("0a00"))), /rpc 5: /],
      [
        async () =>
          open(new Uint8Array(await (await post(huge)).arrayBuffer())),
        /rpc 5: /,
      ],
      [
        () => call("Set", { items: [kept, { ...kept, policy: 9 }] }),
        /application 6: /,
      ],
      [() => call("Increment", { ...kept, direction: 3 }), /application 6: /],
      [
        () => call("Get", { keys: [kept.key], namespace: hex("ff") }),
        /application 6: /,
      ],
      [
        () => call("FlushAll", { override: { appId: "other" } }),
        /application 3: /,
      ],
    ]
  ) await assert.rejects(attempt, pattern);
  assert.equal(await typed.get("kept"), 1);
});

test("a web page cannot call it", async () => {
  const response = await post({
    method: "POST",
    body: "",
    headers: { origin: "null" },
  });
  assert.equal(response.status, 403);
});

test("an outage is UNAVAILABLE, and is counted", async () => {
  await using server = await startMemcached();
  await using orphan = createProxy({ upstream: server.address });
  await server.kill();
  const { call } = rpcClient((init) => post(init, orphan));
  const item = { key: bytes("k"), value: bytes("v") };
  for (
    const method of [
      "Get",
      "Set",
      "Delete",
      "Increment",
      "BatchIncrement",
      "FlushAll",
      "Stats",
    ]
  ) {
    await assert.rejects(
      call(method, { ...item, keys: [item.key], items: [item] }),
      /application 9: /,
    );
  }
  const metrics = await orphan.fetch(new Request("http://localhost/metrics"));
  assert.match(
    await metrics.text(),
    /^cacher_proxy_appengine_failures_total 7$/m,
  );
});
