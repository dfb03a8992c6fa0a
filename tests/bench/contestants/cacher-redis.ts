/** Our engines that stand on node-redis and node-cache, with their default settings. */

import { NodeCacher, RedisCacher } from "@tundralibs/cacher";
import "@tundralibs/cacher/node-cache";
import "@tundralibs/cacher/redis";
import { type Open, type Setup, TTL } from "../worker/types.ts";
import { calls, tiered } from "./cacher.ts";

export function openRedis({ name, servers, ca }: Setup): RedisCacher {
  const ssl = ca ? { ca: [ca] } : undefined;
  return new RedisCacher(name, { ...servers[0], ssl, defaultExpiry: TTL });
}

export const redis: Open = (setup) => calls(openRedis(setup));
export const tieredRedis: Open = (setup) => tiered(setup, openRedis(setup));
export const nodeCache: Open = ({ name }) =>
  calls(new NodeCacher(name, { defaultExpiry: TTL }));
