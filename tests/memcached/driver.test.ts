import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { after, test } from "node:test";
import { MemcachedEngine } from "@tundralibs/drivers/memcached";
import { startMemcached, until } from "../harness/servers.ts";

const server = await startMemcached();
const address = { host: server.host, port: server.port, timeoutMs: 10_000 };
const client = new MemcachedEngine(address);
after(() => client.close().then(() => server.stop()));

const valueOf = async (key: string) => (await client.get(key))?.value;

test("text, bytes and flags are stored as they are", async () => {
  const bytes = Uint8Array.from({ length: 256 }, (_, i) => i);
  const text = "\ufeffé😀\r\nEND\r\n";
  await client.set("bytes", bytes, { flags: 2 ** 32 - 1 });
  await client.set("text", text);
  await client.set("empty", "");
  assert.deepEqual(await client.get("bytes", { bytes: true }), {
    value: bytes,
    flags: 2 ** 32 - 1,
    cas: "",
  });
  assert.deepEqual([await valueOf("text"), await valueOf("empty")], [text, ""]);
  await server.send("set foreign 5 0 2\r\nhi\r\n");
  assert.equal((await client.get("foreign"))?.flags, 5);
});

test("a buffer changed after set() is stored as it was", async () => {
  const buffer = Buffer.from("old");
  const stored = client.set("changed", buffer);
  buffer.write("new");
  await stored;
  assert.equal(await valueOf("changed"), "old");
});

test("keys may be UTF-8 or any legal bytes", async () => {
  const keys = ["é", Uint8Array.of(0xe9), "k".repeat(250), "absent", "é"];
  await Promise.all(keys.slice(0, 3).map((key, i) => client.set(key, `${i}`)));
  const items = await client.getMany(keys);
  assert.deepEqual(items.map((item) => item?.value), [
    "0",
    "1",
    "2",
    undefined,
    "0",
  ]);
});

test("conditional writes follow the key's state", async () => {
  assert.equal(await client.replace("c", "x"), false);
  assert.equal(await client.append("c", "x"), false);
  assert.equal(await client.add("c", "b"), true);
  assert.equal(await client.add("c", "x"), false);
  const { cas } = (await client.gets("c"))!;
  assert.equal(await client.append("c", "c"), true);
  assert.equal(await client.prepend("c", "a"), true);
  assert.equal(await client.cas("c", "x", cas), false);
  const [item] = await client.getMany(["c"], { cas: true });
  assert.equal(item?.value, "abc");
  assert.equal(await client.cas("c", "d", item.cas), true);
  assert.equal(await client.replace("c", "e"), true);
  assert.deepEqual([await client.delete("c"), await client.delete("c")], [
    true,
    false,
  ]);
});

test("counters are 64 bits, wrap, and stop at 0", async () => {
  assert.equal(await client.incr("n"), undefined);
  await client.set("n", "100");
  assert.equal(await client.decr("n"), 99n);
  assert.equal(await client.decr("n", 500), 0n);
  assert.equal(await client.incr("n", 2n ** 64n - 1n), 2n ** 64n - 1n);
  assert.equal(await client.incr("n", 2), 1n);
  await client.set("n", "word");
  const [failed, next] = [client.incr("n"), valueOf("n")];
  await assert.rejects(failed, { code: "OPERATION_FAILED" });
  assert.equal(await next, "word");
});

test("lifetimes over 30 days work, in set and in touch", async () => {
  const left = async () => parseInt((await server.send("mg t t\r\n")).slice(4));
  await client.set("t", "x", { expiry: 5_000_000 });
  assert.ok(Math.abs(await left() - 5_000_000) < 30);
  assert.equal(await client.touch("t", 9_000_000), true);
  assert.ok(Math.abs(await left() - 9_000_000) < 30);
  assert.equal(await client.touch("absent", 1), false);
});

test("bad arguments are refused before anything is sent", async () => {
  await client.set("canary", "alive");
  for (
    const call of [
      client.get(""),
      client.get("x\r\ndelete canary"),
      client.get("\ud800"),
      client.set("k".repeat(251), "delete canary"),
      client.set("k", 5 as never),
      client.set("k", "x", { expiry: -1 }),
      client.set("k", "x", { flags: 2 ** 32 }),
      client.set("k", "x", { ttl: 5 } as never),
      client.cas("k", "x", "1\r\ndelete canary"),
      client.incr("k", 2n ** 64n),
      client.incr("k", -1),
    ].map((call) => assert.rejects(call, { code: "OPERATION_INVALID_PARAMS" }))
  ) await call;
  assert.equal(await valueOf("canary"), "alive");
});

test("a value over either limit fails alone, and takes the older one", async () => {
  await using small = new MemcachedEngine({ ...address, maxBufferSize: 0.01 });
  for (const [writer, size] of [[client, 2e6], [small, 2e4]] as const) {
    await client.set("big", "old");
    const tooLarge = writer.set("big", "x".repeat(size));
    const next = writer.add(`after${size}`, "x");
    await assert.rejects(tooLarge, { code: "VALUE_TOO_LARGE" });
    assert.deepEqual([await next, await valueOf("big")], [true, undefined]);
  }
  await client.set("big", "x".repeat(900_000));
  const [big, other] = [small.get("big"), small.get("after20000")];
  await assert.rejects(big, { code: "VALUE_TOO_LARGE" });
  assert.equal((await other)?.value, "x");
  assert.equal((await valueOf("big"))?.length, 900_000);
});

test("close() waits for earlier calls, and a later call redials", async () => {
  const own = new MemcachedEngine(address);
  const written = own.set("closing", "x");
  await own.close();
  assert.equal(await valueOf("closing"), "x");
  await written;
  assert.equal((await own.get("closing"))?.value, "x");
  await own.close();
});

test("stats, version and flush reach the server", async () => {
  const [{ server: name, reply: stats }] = await client.stats();
  assert.deepEqual([name, stats.pid], [server.address, `${server.pid}`]);
  assert.equal((await client.version())[0].reply, stats.version);
  await client.set("flushed", "x");
  await client.flush();
  assert.equal(await valueOf("flushed"), undefined);
});

test("it fails while the server is away, and reconnects by itself", async () => {
  await server.kill();
  await until(() =>
    client.get("k").then(
      () => false,
      ({ code }) => code === "CONNECTION_FAILED",
    )
  );
  await server.restart();
  await until(() => client.add("k", "back").catch(() => false));
  assert.equal(await valueOf("k"), "back");
});

test("it logs in only to a server that asks", async () => {
  const auth = { username: "app", password: "s3cret" };
  await using guarded = await startMemcached({ auth });
  const at = { ...address, port: guarded.port };
  await using right = new MemcachedEngine({ ...at, ...auth });
  assert.equal(await right.add("k", "x"), true);
  for (const login of [{}, { username: "app", password: "wrong" }]) {
    await using wrong = new MemcachedEngine({ ...at, ...login });
    await assert.rejects(wrong.get("k"), {
      code: "CONNECTION_INVALID_CREDENTIALS",
    });
  }

  const sets = async () => (await client.stats())[0].reply.cmd_set;
  const before = await sets();
  await using needless = new MemcachedEngine({ ...address, ...auth });
  await needless.connect();
  assert.equal(await sets(), before);
});
