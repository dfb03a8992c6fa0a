import {
  MemCacher,
  MemoryCacher,
  TieredCacher,
} from "@tundralibs/cacher/engines";
import { app } from "./app.ts";

export default app({
  memory: new MemoryCacher("memory"),
  memcached: new MemCacher("memcached", SERVER),
  tiered: new TieredCacher("tiered", {
    local: new MemoryCacher("tiered"),
    shared: new MemCacher("tiered", SERVER),
  }),
});
