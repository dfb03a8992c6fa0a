// npm start                                  the memory engine
// npm start -- memcached://localhost:11211   or any other cache URL
import process from "node:process";
import { Cacher, CacherEngineError } from "@tundralibs/cacher";

let queries = 0;

function queryUser(id: number): { id: number; name: string; since: Date } {
  queries++;
  return { id, name: "Ada", since: new Date("2020-01-01") };
}

try {
  await using cache = Cacher.fromURL("example", process.argv[2] ?? "memory:");
  await cache.clear();
  console.log(`Using the ${cache.Engine} engine`);

  const readUser = (): Promise<unknown> =>
    cache.getOrSet("user:1", () => queryUser(1), { tags: ["users"] });
  const [user] = await Promise.all(Array.from({ length: 100 }, readUser));
  console.log(`100 callers, ${queries} query:`, user);

  await cache.invalidateTags(["users"]);
  console.log("After invalidateTags:", await cache.get("user:1"));

  await cache.increment("visits");
  console.log("Visits:", await cache.increment("visits"));
} catch (error) {
  if (!(error instanceof CacherEngineError)) throw error;
  console.error(`${error.code}: ${error.message}`);
  process.exitCode = 1;
}
