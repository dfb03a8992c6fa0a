/** One of several processes that contend for the same keys. */
import process from "node:process";
import { RedisCacher } from "@tundralibs/cacher";

const cache = new RedisCacher("race", {
  url: process.argv[2],
  timeoutMs: 60_000,
});
const times = async (count, call) => {
  for (let i = 0; i < count; i++) await call();
};

await cache.increment("started");
while (await cache.get("started") < 4);

await Promise.all([
  times(1000, () => cache.increment("increment")),
  times(1000, () => cache.update("update", (n = 0) => n + 1)),
  times(100, async () => {
    for (;;) {
      const n = await cache.get("ifEqual");
      const [{ result }] = await cache.multi()
        .set("ifEqual", n + 1, { ifEqual: n }).exec();
      if (result) return;
    }
  }),
  times(100, () =>
    cache.watchTransaction(
      ["watched"],
      async (session) =>
        session.multi().set("watched", (await session.get("watched") ?? 0) + 1),
      { maxRetries: 10_000, deadlineMs: 60_000 },
    )),
]);
// It is never finalized: idle connections must let the process end.
