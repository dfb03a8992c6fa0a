import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { test } from "node:test";
import { startRelay } from "@tundralibs/cacher-conformance/faults";
import { createProxy } from "@tundralibs/cacher-proxy";
import { rpcClient } from "../appengine/rpc.ts";
import { startMemcached, until } from "../harness/servers.ts";

test("close() waits for App Engine's calls, and leaves no socket open", async (t) => {
  await using memcached = await startMemcached();
  const relay = await startRelay(memcached);
  t.after(() => relay.stop());
  const proxy = createProxy({
    upstream: `memcached://${relay.host}:${relay.port}?timeoutMs=20000`,
  });
  const { call } = rpcClient((init) =>
    proxy.fetchAppEngine(new Request("http://localhost/rpc_http", init))
  );
  const counter = { key: Buffer.from("n"), initialValue: 0n };
  await call("Increment", counter);

  await relay.inject({ kind: "hold" });
  const counting = call("Increment", counter);
  await until(async () => (await relay.status()).held > 0);
  const closing = proxy.close();
  await relay.inject({ kind: "delay", ms: 50 });
  const [{ newValue }] = await Promise.all([counting, closing]);
  assert.equal(newValue, 2n);
  await until(async () => (await relay.status()).open === 0, {
    timeoutMs: 5000,
  });
});
