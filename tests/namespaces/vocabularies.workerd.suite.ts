// The registry and the service in a Worker, which builds them at module scope.
import "@tundralibs/cacher/node-cache";
import "@tundralibs/cacher/redis";
import process from "node:process";
import registry from "@tundralibs/cacher/namespaces";
import { cache } from "@tundralibs/cacher/service";

export const servers = { main: { kind: "redis" } };
export const nodeCompat = true;

const local = registry.addNamespace({ name: "Local", type: "node" });

function expect(actual, expected) {
  if (actual !== expected) {
    throw new Error(`Expected ${expected}, but got ${actual}`);
  }
}

export default ({ servers: { main } }) => {
  const url = `redis://${main.host}:${main.port}`;
  return [{
    engine: "REDIS",
    name: "vocabularies",
    cases: [{
      name: "handles store, transact and reset",
      async run() {
        await local.cacheSet("k", 1);
        expect(await local.cacheGet("k"), 1);
        const shared = registry.addNamespace({
          name: "Shared",
          type: "redis",
          url,
          retry: { baseDelayMs: 10, maxDelayMs: 50, maxAttempts: 5 },
          readyTimeoutMs: 10_000,
          commandTimeoutMs: 10_000,
          disableOfflineQueue: true,
        });
        await shared.multi().cacheSet("k", 2).exec();
        expect(await shared.cacheGet("k"), 2);
        const reset = {
          markerKey: "marker",
          generation: "1",
          guardKey: "guard",
          guardToken: "me",
        };
        expect((await shared.resetGeneration(reset)).deleted, 1);
        await shared.close();
      },
    }, {
      name: "the service reads REDIS_URL",
      async run() {
        process.env.REDIS_URL = url;
        expect(await cache.set("a", "k", "456"), true);
        expect(await cache.get("a", "k"), "456");
      },
    }],
  }];
};
