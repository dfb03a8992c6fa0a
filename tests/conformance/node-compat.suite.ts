// The engines that need Node compatibility on workerd.

import "@tundralibs/cacher/node-cache";
import "@tundralibs/cacher/redis";
import { NodeCacher, RedisCacher } from "@tundralibs/cacher/engines";
import { at, group, inProcess, redis, tiered } from "./subjects.ts";
import { tlsGroup, tlsServers } from "./tls.ts";

export const servers = { plain: { kind: "redis" }, ...tlsServers("redis") };
export const nodeCompat = true;
export const concurrency = 128;

export default (context) => {
  const subject = redis(RedisCacher, at(context.servers.plain));
  return [
    group("TIERED", "over Redis", tiered(subject)),
    group("REDIS", "", subject),
    group("NODE_CACHE", "", inProcess(NodeCacher)),
    tlsGroup("REDIS", RedisCacher, context),
  ];
};
