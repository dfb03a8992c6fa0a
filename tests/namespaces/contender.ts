// Adds to two counters once every contender has arrived, and prints how often it lost a race.
import process from "node:process";
import cache from "@tundralibs/cacher/namespaces";
import { until } from "../harness/process.ts";
import { redisConfig } from "./setup.ts";

const [url, name, rounds] = process.argv.slice(2);
const handle = cache.addNamespace(redisConfig({ url }, { name }));

const WAYS = {
  async ifEqual() {
    for (let losses = 0;; losses++) {
      const old = await handle.cacheGet("ifEqual");
      if (
        await handle.cacheSet("ifEqual", { n: old.n + 1 }, { ifEqual: old })
      ) return losses;
    }
  },
  async watched() {
    let runs = 0;
    await handle.watchTransaction({
      keys: ["watched"],
      maxRetries: 10_000,
      deadlineMs: 50_000,
    }, async (session) => {
      runs++;
      const { n } = await session.cacheGet("watched");
      return session.multi().cacheSet("watched", { n: n + 1 });
    });
    return runs - 1;
  },
};

const losses = {};
for (const [way, add] of Object.entries(WAYS)) {
  await handle.sortedSetAdd(`arrived:${way}`, {
    member: String(process.pid),
    score: 0,
  });
  await until(async () => await handle.sortedSetCount(`arrived:${way}`) === 2, {
    intervalMs: 1,
    timeoutMs: 50_000,
  });
  losses[way] = 0;
  for (let i = 0; i < Number(rounds); i++) losses[way] += await add();
}
console.log(JSON.stringify(losses));
