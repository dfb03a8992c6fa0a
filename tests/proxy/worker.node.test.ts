import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { test } from "node:test";
import { rpcClient } from "../appengine/rpc.ts";
import { startMemcached } from "../harness/servers.ts";
import { serveWorker } from "../harness/workerd.ts";
import { clientOf } from "./command.ts";

test("a Worker serves both handlers from module scope, without Node compatibility", async () => {
  await using memcached = await startMemcached();
  await using worker = await serveWorker(
    new URL("worker.ts", import.meta.url),
    {
      nodeCompat: false,
      define: { UPSTREAM: memcached.address },
    },
  );
  const proxy = clientOf(worker.url);
  const { call } = rpcClient((init) => fetch(`${worker.url}/rpc_http`, init));
  const counts = await Promise.all(Array.from({ length: 10 }, async (_, i) => {
    const value = Buffer.alloc(10_000 * i, 255 - i);
    await proxy.put(`key ${i}`, value);
    assert.ok((await proxy.get(`key ${i}`)).bytes.equals(value));
    const counter = { key: Buffer.from("n"), initialValue: 0n };
    return Number((await call("Increment", counter)).newValue);
  }));
  assert.deepEqual(counts.sort((a, b) => a - b), [
    1,
    2,
    3,
    4,
    5,
    6,
    7,
    8,
    9,
    10,
  ]);
  await proxy.putItems([{ key: "k", value: "é" }]);
  assert.deepEqual((await proxy.getItems(["k"])).json, { k: "é" });
  const encoded = await proxy.getItems(["k"], "?encoding=base64");
  assert.deepEqual(encoded.json, { k: "w6k=" });
});
