// Starting, stopping, and outliving the upstream.

import assert from "node:assert/strict";
import { test } from "node:test";
import { isListening } from "../harness/server.ts";
import { startMemcached, until } from "../harness/servers.ts";
import { launch, openSocket, startProxy } from "./command.ts";

const exitOf = async (env, args?) => (await launch(env, args)).exited;

test("--help and bad settings end it at once, with no stack trace", async () => {
  await using running = await startProxy({});
  assert.match(running.url, /^http:\/\/127\.0\.0\.1:\d+$/);
  assert.equal(running.appEngineURL, undefined);
  const [help, halfSet, taken] = await Promise.all([
    exitOf({}, ["--help"]),
    exitOf({ AUTH_USER: "ada" }),
    exitOf({ APPENGINE_PORT: new URL(running.url).port }),
  ]);
  assert.equal(help.code, 0);
  assert.match(help.stdout, /^Usage: cacher-proxy[^]*UPSTREAM/);
  assert.equal(halfSet.code, 2);
  assert.match(
    halfSet.stderr,
    /^cacher-proxy: AUTH_USER is set but AUTH_PASSWORD is not.*\n$/m,
  );
  assert.equal(taken.code, 1);
  assert.match(
    taken.stderr,
    /^cacher-proxy: Cannot listen .*APPENGINE_PORT\n$/m,
  );
});

test("SIGTERM lets a request finish, and waits for no idle connection", async () => {
  await using memcached = await startMemcached();
  await using proxy = await startProxy({ UPSTREAM: memcached.address });
  using idle = openSocket(proxy.url);
  idle.write("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n");
  using busy = openSocket(proxy.url);
  busy.write(
    "PUT /cache/item HTTP/1.1\r\nHost: localhost\r\nX-MC-Key: aw==\r\n" +
      "Content-Length: 4\r\nExpect: 100-continue\r\n\r\n",
  );
  await until(() => idle.received && busy.received.includes("100 Continue"));
  busy.write("la");

  proxy.child.signal("SIGTERM");
  await until(async () => !await isListening(Number(new URL(proxy.url).port)));
  await until(() => idle.closed);
  busy.write("te");
  await until(() => busy.closed);
  assert.match(busy.received, /HTTP\/1.1 200[^]*\{"result":true\}/);
  assert.equal((await proxy.child.exited).code, 0);
  assert.match(await memcached.send("get k\r\n"), /\r\nlate\r\n/);
});

test("SIGTERM lets a slow reader have all of its answer", async () => {
  await using proxy = await startProxy({});
  const value = "v".repeat(10_000_000);
  await proxy.put("k", value);
  using slow = openSocket(proxy.url);
  slow.socket.once("data", () => slow.socket.pause());
  slow.write(
    "GET /cache/item HTTP/1.1\r\nHost: localhost\r\nX-MC-Key: aw==\r\n\r\n",
  );
  await until(() => slow.received);

  proxy.child.signal("SIGTERM");
  await proxy.child.waitFor(/Draining/);
  slow.socket.resume();
  await until(() => slow.closed);
  assert.ok(slow.received.includes(value), `Got ${slow.received.length} bytes`);
  assert.equal((await proxy.child.exited).code, 0);
});

test("killing memcached under load gives 5xx, then recovery", async () => {
  await using memcached = await startMemcached();
  await using proxy = await startProxy({ UPSTREAM: memcached.address });
  const counts = { served: 0, failed: 0 };
  let running = true;
  const work = async (_, worker) => {
    for (let i = 0; running; i++) {
      const [key, value] = [`key:${worker}`, `${worker}:${i}`];
      const put = await proxy.put(key, value);
      const reply = put.status === 200 ? await proxy.get(key) : put;
      if (reply.status === 200) {
        assert.equal(reply.text, value);
        counts.served++;
      } else if (reply.status !== 404) {
        assert.ok([503, 504].includes(reply.status), reply.text);
        assert.match(reply.json.error.code, /^CONNECTION_|^OUTCOME_UNKNOWN$/);
        counts.failed++;
      }
    }
  };
  const load = Promise.all(Array.from({ length: 16 }, work));
  const rises = (count) => {
    const goal = counts[count] + 100;
    return Promise.race([load, until(() => counts[count] > goal)]);
  };
  try {
    await rises("served");
    await memcached.kill();
    await rises("failed");
    assert.equal((await proxy.send("GET", "/stats")).status, 503);
    assert.equal((await proxy.getItems(["k"])).status, 503);
    assert.equal(
      (await proxy.putItems([{ key: "k", value: "v" }])).status,
      503,
    );
    await memcached.restart();
    await rises("served");
    await until(async () => (await proxy.send("GET", "/stats")).status === 200);
  } finally {
    running = false;
    await load;
  }
  assert.ok(proxy.child.running);
  assert.doesNotMatch(proxy.child.stderr, /\bat .*:\d+/);
});

test("a silent memcached gives 504", async () => {
  await using memcached = await startMemcached();
  await using proxy = await startProxy({
    UPSTREAM: `${memcached.url}?timeoutMs=100`,
  });
  memcached.signal("SIGSTOP");
  const { status, json } = await proxy.get("k");
  assert.deepEqual([status, json.error.code], [504, "CONNECTION_TIMEOUT"]);
});
