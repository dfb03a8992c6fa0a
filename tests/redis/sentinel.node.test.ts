import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { RedisCacher } from "@tundralibs/cacher";
import { startSentinel, until } from "../harness/servers.ts";
import { openTiered, untilCopied } from "./tiers.ts";

const FAILOVER = { timeoutMs: 90_000 };
const works = (call) => call.then(() => true, () => false);

let fleet, options;
before(async () => {
  fleet = await startSentinel({ password: "secret" });
  const nodes = fleet.sentinels.map(({ address }) => address);
  options = { sentinel: { name: fleet.name, nodes }, password: "secret" };
});
after(() => fleet?.stop());

test("a name that the sentinels do not know is refused", async () => {
  const sentinel = { ...options.sentinel, name: "typo" };
  await using cache = new RedisCacher("a", { sentinel });
  await assert.rejects(cache.init(), {
    code: "CONFIG_INVALID",
    message: /"typo"/,
  });
});

test("a silent sentinel delays nothing", async () => {
  await using cache = new RedisCacher("a", options);
  fleet.sentinels[0].signal("SIGSTOP");
  try {
    await cache.init();
  } finally {
    fleet.sentinels[0].signal("SIGCONT");
  }
  assert.equal(cache.status, "connected");
});

test("calls, subscribers and tiers follow a failover", async () => {
  const [old, promoted] = fleet.nodes;
  await using cache = new RedisCacher("a", options);
  await using tiered = openTiered("a", options);
  const back = Promise.withResolvers();
  const subscriber = await cache.createSubscriber({
    onResubscribe: back.resolve,
  });
  await subscriber.subscribe("c", () => {});
  await cache.set("k", "old");
  await untilCopied(tiered, "k", "old");

  // Its sockets stay open, as those of a machine that has lost power would.
  old.signal("SIGSTOP");
  await until(() => works(cache.set("k", "new")), FAILOVER);
  assert.equal(await promoted.command("GET", "a:k"), '"new"');
  await untilCopied(tiered, "k", "new");
  await back.promise;
  assert.equal(await cache.publish("c", 1), 1);
  await old.kill();
});

test("a master that is replaced while it still takes writes is left at once", async () => {
  await using own = await startSentinel();
  const [sentinel] = own.sentinels;
  await using cache = new RedisCacher("a", {
    sentinel: { name: own.name, nodes: sentinel.address },
  });
  await cache.init();
  await until(
    async () =>
      await sentinel.command("SENTINEL", "FAILOVER", own.name) === "OK",
    FAILOVER,
  );
  await until(() => cache.status === "disconnected", FAILOVER);
  assert.match(await own.nodes[0].command("ROLE"), /^master/);
  await cache.set("k", 1);
  assert.equal(await own.nodes[1].command("GET", "a:k"), "1");
});
