// Other versions of Redis, a Cluster, and a master that Sentinel watches.

import { RedisCacher } from "@tundralibs/cacher/engines";
import {
  startAll,
  startRedisCluster,
  startSentinel,
} from "../harness/servers.ts";
import { at, group, redis } from "./subjects.ts";

export const servers = {
  redis8: { kind: "redis", flavour: "redis8" },
  valkey: { kind: "redis", flavour: "valkey" },
};
export const concurrency = 96;

export default async ({ servers }) => {
  const [cluster, { name, sentinels }] = await startAll([
    startRedisCluster(),
    startSentinel(),
  ]);
  return Object.entries({
    "on a Cluster": { cluster: cluster.nodes.map(at) },
    "under Sentinel": { sentinel: { name, nodes: sentinels.map(at) } },
    "8.4 or later": at(servers.redis8),
    "on Valkey": at(servers.valkey),
  }).map(([title, settings]) =>
    group("REDIS", title, redis(RedisCacher, settings))
  );
};
