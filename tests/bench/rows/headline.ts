/** The rows that the project's claims rest on: 200-byte objects, against every peer. */

import type { Row } from "../row.ts";
import {
  compare,
  floor,
  getAndSet,
  LEVEL,
  plainGet,
  versus,
} from "./compare.ts";
import { floors, library, nodeRedis, ours, raw } from "./sources.ts";

const RAW = Object.values(raw);
const ON_REDIS = [
  library.keyvRedis,
  library.bentoRedis,
  library.unstorageRedis,
];
const COPYING = [
  library.bentoMemory,
  library.unstorageMemory,
  library.nodeCache,
  library.keyvMemory,
];

export const rows: Row[] = [
  compare(
    "memcached get, 64 in flight",
    ours.memcached,
    { on: "memcached", work: "get", inFlight: 64 },
    versus(RAW, 2, 3),
    versus([library.keyvMemcached], 4),
    floor(floors.memcachedSocket),
  ),
  compare(
    "memcached set, 64 in flight",
    ours.memcached,
    { on: "memcached", work: "set", inFlight: 64 },
    versus(RAW, 1.25, 2),
    versus([library.keyvMemcached], 4),
    floor(floors.memcachedSocket),
  ),
  ...getAndSet((work) =>
    compare(
      `memcached ${work}, 1 in flight`,
      ours.memcached,
      { on: "memcached", work, inFlight: 1 },
      versus([...RAW, library.keyvMemcached]),
      floor(floors.memcachedSocket),
    )
  ),
  compare(
    "memory get",
    ours.memory,
    { work: "get", inFlight: 1 },
    versus(COPYING, 2),
    versus([library.cacheManagerMemory], LEVEL, 2),
  ),
  compare(
    "memory set",
    ours.memory,
    { work: "set", inFlight: 1 },
    versus(COPYING, 1.25),
    floor(library.cacheManagerMemory),
  ),
  compare(
    "redis get, 64 in flight",
    ours.redis,
    { on: "redis", work: "get", inFlight: 64 },
    versus(ON_REDIS, 2.5, 3.5),
    versus([nodeRedis], 1),
    floor(library.keyvRedisDefaults),
    floor(floors.redisSocket),
  ),
  compare(
    "redis set, 64 in flight",
    ours.redis,
    { on: "redis", work: "set", inFlight: 64 },
    versus(ON_REDIS, 2.5, 3.5),
    versus([nodeRedis]),
    floor(library.keyvRedisDefaults),
    floor(floors.redisSocket),
  ),
  compare(
    "redis getOrSet hit, 64 in flight",
    ours.redis,
    { on: "redis", work: "getOrSetHit", inFlight: 64 },
    versus([library.bentoRedis, library.cacheManagerRedis], 2),
    versus([plainGet(ours.redis)], 0.85),
  ),
  compare(
    "tiered get, local hit over redis",
    ours.tieredRedis,
    { on: "redis", work: "get", inFlight: 1 },
    versus([library.bentoTiered], 2),
  ),
].map((row) => ({ ...row, headline: true }));
