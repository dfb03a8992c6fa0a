import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { after, test } from "node:test";
import { Cacher, MemCacher, MemoryCacher } from "@tundralibs/cacher";
import { AppEngineMemcache } from "@tundralibs/cacher/appengine";
import {
  startAll,
  startMemcached,
  startRedis,
  startTwemproxy,
} from "../harness/servers.ts";

const servers = await startAll([
  startMemcached(),
  startMemcached(),
  startMemcached({ args: ["-I", "2m"] }),
  startRedis(),
]);
const [a, b, roomy, redis] = servers;
const twemproxy = await startTwemproxy([a, b]);
after(async () => {
  await Cacher.clear();
  await Promise.all([twemproxy, ...servers].map((server) => server.stop()));
});

let connections = 0;

/** A client on a connection of its own. */
function connect({ url }, application) {
  const root = Cacher.fromURL(`${++connections}`, url, { timeoutMs: 20_000 });
  return new AppEngineMemcache(root.namespace(application));
}

for (
  const [name, server] of Object.entries({ memcached: a, twemproxy, redis })
) {
  test(`4 clients x 500 increments total 2,000 on ${name}`, async () => {
    const clients = Array.from({ length: 4 }, () => connect(server, name));
    await clients[0].set("n", 0, { time: 3600 });
    const counts = await Promise.all(
      clients.flatMap((client) =>
        Array.from({ length: 500 }, () => client.incr("n"))
      ),
    );
    assert.equal(new Set(counts).size, 2000);
    assert.equal(await clients[0].get("n"), 2000);
  });
}

test("nodes agree on a list in any order, also after it is replaced", async () => {
  await using one = new MemCacher("fleet", { servers: [a.address, b.address] });
  await using two = new MemCacher("fleet", { servers: [b.address, a.address] });
  const [first, second] = [one, two].map((cache) =>
    new AppEngineMemcache(cache)
  );
  const values = (value) =>
    new Map(Array.from({ length: 60 }, (_, i) => [`${i}`, value]));
  const keys = [...values().keys()];
  await first.setMulti(values("old"));
  assert.deepEqual(await second.getMulti(keys), values("old"));

  await first.setServers([roomy.address, a.address, b.address]);
  await second.setServers([b.address, roomy.address, a.address]);
  await first.setMulti(values("new"));
  assert.deepEqual(await second.getMulti(keys), values("new"));
  assert.match(await roomy.send("stats\r\n"), /curr_items (?:[3-9]|\d\d)/);

  await first.setServers([a.address, b.address]);
  assert.equal((await first.getMulti(keys)).size, 0);
});

test("only Memcached has servers to replace", async () => {
  const client = new AppEngineMemcache(new MemoryCacher("app"));
  await assert.rejects(client.setServers([a.address]), {
    code: "OPERATION_NOT_SUPPORTED",
  });
  assert.throws(() => new AppEngineMemcache(a.url), { code: "CONFIG_INVALID" });
});

test("1,000,000 bytes fit on Redis, and on memcached with -I 2m", async () => {
  const value = new Uint8Array(randomBytes(1_000_000));
  for (const server of [redis, roomy]) {
    const client = connect(server, "large");
    await client.set("k", value);
    assert.deepEqual(await client.get("k"), value);
  }
});

test("a default memcached takes 785,000 bytes, and says why it refuses more", async () => {
  const client = connect(a, "large");
  const [key, value] = ["k".repeat(250), new Uint8Array(randomBytes(785_000))];
  for (const write of ["set", "replace"]) {
    await client.set(key, value);
    assert.deepEqual(await client.get(key), value);
    await assert.rejects(client[write](key, new Uint8Array(787_000)), {
      code: "VALUE_TOO_LARGE",
      message: /787000 bytes is stored as base64.*-I/,
    });
    assert.equal(await client.get(key), undefined);
  }
});
