import assert from "node:assert/strict";
import process from "node:process";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { startRelay } from "@tundralibs/cacher-conformance/faults";
import { MemoryCacher } from "@tundralibs/cacher/engines";
import { ENGINES } from "./engines.ts";
import { EVICTORS, someFault } from "./model/chaos.ts";
import { Random } from "./model/random.ts";
import { playRound } from "./model/round.ts";
import { startServers, stopAll } from "./servers.ts";

const ROUNDS = Number(process.env.MODEL_ROUNDS ?? 6);
const INSTANCES = [0, 1, 2];

const servers = await startServers();
after(() => stopAll(servers));

/** Plays `ROUNDS` rounds, and on until some call has failed if one `mustFail`. */
async function playRounds(round, mustFail = false) {
  let [hits, failures] = [0, 0];
  for (let seed = 0; seed < ROUNDS || mustFail && failures === 0; seed++) {
    const { wrong, unsettled, history } = await playRound({ ...round, seed });
    assert.deepEqual(wrong, []);
    assert.equal(unsettled, 0);
    hits += history.reads.filter(({ call }) => call.name === "get").length;
    failures += history.calls.filter(({ error }) => error).length;
  }
  // The model allows every miss, so an engine that kept nothing would pass.
  assert.ok(hits > 0);
}

for (const [title, maxSize] of [["with room", 64], ["evicting", 0.003]]) {
  test(`MEMORY ${title} keeps to the model`, async () => {
    const cache = new MemoryCacher("model", { maxSize });
    const caches = INSTANCES.map(() => cache.namespace(cache.name));
    await playRounds({ caches, lossless: maxSize === 64 });
    assert.equal(cache.stats().evictions > 0, maxSize < 64);
  });
}

for (const { title, server, create, staleMs } of ENGINES) {
  const open = (name, timeoutMs, endpoint) =>
    create(
      `${title.replaceAll(" ", "-")}-${name}`,
      { timeoutMs, staleMs },
      endpoint,
    );

  test(`${title} keeps to the model`, async () => {
    const caches = INSTANCES.map(() => open("calm", 30_000, servers[server]));
    try {
      await playRounds({ caches, staleMs, lossless: true });
    } finally {
      await Promise.all(caches.map((cache) => cache.finalize()));
    }
  });

  test(`${title} keeps to it under faults and evictions`, async () => {
    const relays = await Promise.all(
      INSTANCES.slice(1).map(() => startRelay(servers[server])),
    );
    const caches = [
      open("rough", 30_000, servers[server]),
      ...relays.map((relay) => open("rough", 60, relay)),
    ];
    let playing = true;
    const chaos = (async (random) => {
      while (playing) {
        await sleep(30 + random.below(40));
        const relay = random.pick(relays);
        await relay.inject(someFault(random));
        await sleep(random.below(20));
        await relay.heal();
      }
    })(new Random(1));
    try {
      const evict = EVICTORS[server](servers[server]);
      await playRounds({ caches, staleMs, evict, loadTimeoutMs: 100 }, true);
    } finally {
      playing = false;
      await chaos;
      await Promise.all(caches.map((cache) => cache.finalize()));
      await stopAll(relays);
    }
  });
}
