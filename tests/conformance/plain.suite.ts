// The engines that need no Node compatibility on workerd.

import { memcachedCases } from "@tundralibs/cacher-conformance";
import { MemCacher, MemoryCacher } from "@tundralibs/cacher/engines";
import { MemcachedEngine } from "@tundralibs/drivers/memcached";
import { MapCacher } from "../../docs/examples/map-engine.ts";
import { EveryHookCacher, jittered, onMap } from "./maps.ts";
import { at, group, inProcess, memcached, tiered } from "./subjects.ts";
import { tlsGroup, tlsServers } from "./tls.ts";

export const servers = {
  plain: { kind: "memcached" },
  ...tlsServers("memcached"),
};
export const concurrency = 128;

export default (context) => {
  const address = at(context.servers.plain);
  const subject = memcached(MemCacher, address);
  const connect = () => new MemcachedEngine({ ...address, timeoutMs: 30_000 });
  return [
    group("TIERED", "over Memcached", tiered(subject)),
    group("MEMCACHED", "", subject),
    group("MEMORY", "", inProcess(MemoryCacher)),
    group("CUSTOM", "with every hook", onMap(jittered(EveryHookCacher))),
    group("CUSTOM", "with five sync hooks", onMap(MapCacher)),
    group("CUSTOM", "with five async hooks", onMap(jittered(MapCacher))),
    {
      engine: "MEMCACHED",
      cases: memcachedCases({ create: subject.create, connect }),
    },
    tlsGroup("MEMCACHED", MemCacher, context),
  ];
};
