// The /cache routes give the same answers on every upstream.

import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { after, test } from "node:test";
import {
  startAll,
  startMemcached,
  startRedis,
  until,
} from "../harness/servers.ts";
import { startProxy } from "./command.ts";

const servers = await startAll([
  startMemcached(),
  startMemcached(),
  startRedis(),
]);
const [first, second, redis] = servers;
const upstreams = {
  "a Memcached fleet": `${first.address}, ${second.address}`,
  "Redis": redis.url,
  "memory": "memory:",
};
const proxies = await startAll(
  Object.values(upstreams).map((UPSTREAM) => startProxy({ UPSTREAM })),
);
after(() => Promise.all([...proxies, ...servers].map((one) => one.stop())));

const ALL_BYTES = Buffer.from(Array.from({ length: 256 }, (_, i) => i));

/** Runs on the upstreams at once, so that their waits overlap. */
function everywhere(name, run) {
  test(name, async () => {
    await Promise.all(proxies.map((proxy, i) =>
      run(proxy).catch((cause) => {
        throw new Error(`On ${Object.keys(upstreams)[i]}: ${cause.stack}`);
      })
    ));
  });
}

everywhere("stores, reads and deletes an item", async (proxy) => {
  const miss = await proxy.get("one");
  assert.deepEqual([miss.status, miss.json.error.code], [404, "NOT_FOUND"]);
  const put = await proxy.put("one", "1");
  assert.deepEqual([put.status, put.json], [200, { result: true }]);
  const hit = await proxy.get("one");
  assert.deepEqual([hit.status, hit.text], [200, "1"]);
  assert.equal(hit.headers.get("content-type"), "application/octet-stream");
  assert.equal(hit.headers.get("cache-control"), "no-store");
  assert.deepEqual((await proxy.delete("one")).json, { result: true });
  assert.equal((await proxy.get("one")).status, 404);
});

everywhere("gives back the bytes it was given", async (proxy) => {
  const values = ["", "\ufeffé😀", "VALUE x 0 1\r\nEND\r\n", '{"a": 1}', "\0"]
    .map((text) => Buffer.from(text));
  for (
    const value of [...values, ALL_BYTES, Buffer.alloc(700_000, ALL_BYTES)]
  ) {
    await proxy.put("bytes", value, { "Content-Type": "application/json" });
    const { status, bytes } = await proxy.get("bytes");
    assert.equal(status, 200);
    assert.ok(bytes.equals(value), `${value.length} bytes`);
  }
});

everywhere("keeps different keys apart", async (proxy) => {
  const keys = [
    ...["a b", "a%20b", "a", " a", "A", "é", "\ufeffé", "\ufffd", "\0", "\x7f"],
    ...[249, 250, 251, 8192].map((length) => "k".repeat(length)),
    "k".repeat(8191) + "x",
    "漢".repeat(100),
    ...[[0xe9], [0xfe], [0xff], [0xff, 0xff]].map((bytes) =>
      Buffer.from(bytes)
    ),
    ALL_BYTES,
  ];
  await Promise.all(keys.map((key, i) => proxy.put(key, `${i}`)));
  for (const [i, key] of keys.entries()) {
    assert.equal((await proxy.get(key)).text, `${i}`);
  }
  const texts = keys.filter((key) => typeof key === "string");
  assert.deepEqual(
    (await proxy.getItems(texts)).json,
    Object.fromEntries(texts.map((key, i) => [key, `${i}`])),
  );
});

everywhere("stores and reads batches", async (proxy) => {
  const pairs = [["__proto__", "p"], ["empty", ""], ['"é"', '"\n😀\ufffd']];
  for (let i = 0; i < 300; i++) pairs.push([`batch:${i}`, `${i}`]);
  const items = pairs.map(([key, value]) => ({ key, value, exp: 60 }));
  const put = await proxy.putItems([
    { key: "empty", value: "older" },
    ...items,
  ]);
  assert.deepEqual([put.status, put.json], [200, { result: true }]);
  const got = await proxy.getItems([
    "absent",
    ...pairs.map(([key]) => key),
    "empty",
  ]);
  assert.deepEqual(Object.entries(got.json), pairs);
  assert.equal((await proxy.get('"é"')).text, '"\n😀\ufffd');
  assert.deepEqual((await proxy.getItems([])).json, {});
  assert.equal((await proxy.putItems([])).status, 200);
});

everywhere("carries binary values in a batch only as Base64", async (proxy) => {
  const value = ALL_BYTES.toString("base64");
  await proxy.putItems([{ key: "binary", value }], "?encoding=base64");
  assert.ok((await proxy.get("binary")).bytes.equals(ALL_BYTES));
  const encoded = await proxy.getItems(
    ["binary", "absent"],
    "?encoding=base64",
  );
  assert.deepEqual(encoded.json, { binary: value });
  const { status, json } = await proxy.getItems(["binary"]);
  assert.deepEqual([status, json.error.code], [422, "BINARY_VALUE"]);
});

everywhere(
  "ends an item when its lifetime does, and not before",
  async (proxy) => {
    const lasting = {
      none: undefined,
      zero: 0,
      month: 2_592_001,
      decade: 315e6,
    };
    for (const [key, exp] of Object.entries(lasting)) {
      await proxy.put(key, "v", exp === undefined ? {} : { "X-MC-Exp": exp });
      await proxy.putItems([{ key: `many:${key}`, value: "v", exp }]);
    }
    await proxy.put("short", "v", { "X-MC-Exp": "0.2" });
    await proxy.putItems([{ key: "many:short", value: "v", exp: "1" }]);
    const keys = Object.keys(lasting).flatMap((key) => [key, `many:${key}`]);
    const left = async () =>
      Object.keys(
        (await proxy.getItems([...keys, "short", "many:short"])).json,
      );
    await until(async () => !/short/.test(await left()), { intervalMs: 100 });
    assert.deepEqual(await left(), keys);
  },
);

test("/stats has an object for each server", async () => {
  const [fleet, onRedis, inMemory] = await Promise.all(
    proxies.map(async (proxy) => (await proxy.send("GET", "/stats")).json),
  );
  assert.deepEqual(
    fleet.map(({ server, pid }) => [server, Number(pid)]),
    [first, second].map(({ address, pid }) => [address, pid]),
  );
  assert.ok(fleet.every(({ curr_items }) => curr_items > 0));
  assert.deepEqual(onRedis.map(({ server }) => server), [redis.address]);
  assert.deepEqual(inMemory.map(({ engine }) => engine), ["MEMORY"]);
});
