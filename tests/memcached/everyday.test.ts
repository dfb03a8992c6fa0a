// The programs that existing users of this API start from.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Cacher, CacherEngineError } from "@tundralibs/cacher";
import { MemCacher } from "@tundralibs/cacher/engines";
import { freePort, startMemcached, until } from "../harness/servers.ts";

const server = await startMemcached({ args: ["-I", "32m"] });
const address = { host: "localhost", port: server.port, timeoutMs: 10_000 };
after(() => Cacher.clear().then(() => server.stop()));

test("a cache connects by name on first use, and again after finalize", async () => {
  const cache = new MemCacher("app-cache", { ...address, defaultExpiry: 300 });
  await cache.set("user:1", { name: "Ada" });
  await cache.finalize();
  assert.equal((await cache.get<{ name: string }>("user:1"))?.name, "Ada");
  await cache.finalize();
});

test("the manager makes one from options or from a URL", async () => {
  await Cacher.create("MEMCACHED", "objects", address).set("product:1", 9.99);
  await Cacher.removeInstance("objects");
  const cache = Cacher.fromURL("objects", server.url);
  assert.equal(await cache.get("product:1"), 9.99);
});

test("maxBufferSize admits a value over the default limit", async () => {
  await using usual = new MemCacher("large", address);
  await using large = new MemCacher("large", { ...address, maxBufferSize: 50 });
  const value = "x".repeat(12 * 2 ** 20);
  await assert.rejects(usual.set("k", value), { code: "VALUE_TOO_LARGE" });
  await large.set("k", value);
  assert.ok(await large.get("k") === value);
});

test("a certificate file is read on connecting, not at construction", async () => {
  const ssl = { caFile: "no-such-file.pem", rejectUnauthorized: true };
  await using cache = new MemCacher("secure", { ...address, ssl });
  await assert.rejects(cache.init(), {
    code: "CONFIG_INVALID",
    message: /ssl\.caFile.*no-such-file/,
  });
});

test("an absent server is CONNECTION_FAILED, naming the address", async () => {
  const port = await freePort();
  const cache = Cacher.create("MEMCACHED", "app", { host: "localhost", port });
  const error = await cache.set("ping", true).catch((error) => error);
  assert.ok(error instanceof CacherEngineError);
  assert.equal(error.code, "CONNECTION_FAILED");
  assert.match(error.message, new RegExp(`localhost:${port}`));
});

test("with versionRefresh, reads trust the counter and writes never do", async () => {
  await using peer = new MemCacher("trust", address);
  await using patient = new MemCacher("trust", {
    ...address,
    versionRefresh: 600,
  });
  await using brief = new MemCacher("trust", { ...address, versionRefresh: 1 });
  await patient.set("k", "old");
  assert.equal(await brief.get("k"), "old");
  await peer.clear();
  assert.equal(await patient.get("k"), "old");
  await until(async () => await brief.get("k") === undefined);

  await patient.set("other", "new");
  assert.equal(await peer.get("other"), "new");
  assert.equal(await patient.get("k"), undefined);
});

test("a revision from before a restart does not match the same CAS id", async () => {
  await using own = await startMemcached();
  await using cache = new MemCacher("ids", { ...address, port: own.port });
  await cache.set("k", "before");
  const before = (await cache.getWithRevision("k"))!.revision;
  await own.restart();
  await until(async () => (await cache.health()).healthy);
  await using fresh = new MemCacher("ids", { ...address, port: own.port });
  await fresh.set("k", "after");
  const { revision } = (await fresh.getWithRevision("k"))!;
  assert.equal(revision.split(".")[1], before.split(".")[1]);
  assert.equal(await fresh.setIfRevision("k", "wrong", before), false);
  // This instance still believes in the old version.
  assert.equal(await cache.setIfRevision("k", "right", revision), true);
  assert.equal(await fresh.get("k"), "right");
});
