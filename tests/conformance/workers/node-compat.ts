import "@tundralibs/cacher/node-cache";
import "@tundralibs/cacher/redis";
import {
  MemoryCacher,
  NodeCacher,
  RedisCacher,
  TieredCacher,
} from "@tundralibs/cacher/engines";
import { app } from "./app.ts";

export default app({
  "node-cache": new NodeCacher("node-cache"),
  redis: new RedisCacher("redis", SERVER),
  tiered: new TieredCacher("tiered", {
    local: new MemoryCacher("tiered"),
    shared: new RedisCacher("tiered", SERVER),
  }),
});
