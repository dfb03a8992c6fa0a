// One of several processes that count on the same keys.
import process from "node:process";
import { Cacher } from "@tundralibs/cacher";

const cache = Cacher.fromURL("count", process.argv[2], { timeoutMs: 30_000 });
const times = (call: () => Promise<unknown>) =>
  Promise.all(Array.from({ length: 1000 }, call));

await times(() => cache.increment("incremented"));
await times(() => cache.update<number>("updated", (count = 0) => count + 1));
