/** The interfaces that stand on an engine. */

import type { Row } from "../row.ts";
import { compare, floor, getAndSet, versus } from "./compare.ts";
import { adapters, library, ours, raw, vocabulary } from "./sources.ts";

const REDIS = { on: "redis", inFlight: 64 } as const;

const MEMCACHED = { on: "memcached", inFlight: 64 } as const;

/** The share of its engine's speed that a vocabulary should keep. */
const THIN = 0.7;

export const rows: Row[] = [
  ...getAndSet((work) =>
    compare(`handle on redis, ${work}`, vocabulary.redisHandle, {
      ...REDIS,
      work,
    }, versus([ours.redis], THIN))
  ),
  ...getAndSet((work) =>
    compare(`handle on node-cache, ${work}`, vocabulary.nodeHandle, {
      work,
      inFlight: 64,
    }, versus([ours.nodeCache], THIN))
  ),
  compare("handle fileRead, 10 KB", vocabulary.fileRead, {
    work: "get",
    inFlight: 1,
    value: "text",
    bytes: 10_000,
    entries: 100,
  }, versus([vocabulary.fsReadFile], 2)),
  ...getAndSet((work) =>
    compare(
      `service ${work}`,
      vocabulary.service,
      { ...REDIS, work },
      versus([ours.redis], THIN),
    )
  ),
  ...(["get", "set", "increment"] as const).map((work) =>
    compare(
      `appengine ${work}`,
      vocabulary.appEngine,
      { ...MEMCACHED, work },
      versus([raw.memcache]),
      floor(ours.memcached),
    )
  ),
  ...getAndSet((work) =>
    compare(
      `adapter for Keyv, ${work}`,
      adapters.keyvStore,
      { ...REDIS, work },
      versus([{ ...library.keyvRedis, name: "@keyv/redis" }]),
    )
  ),
  ...getAndSet((work) =>
    compare(`adapter for sessions, ${work}`, adapters.sessionStore, {
      ...REDIS,
      work,
    }, versus([adapters.connectRedis]))
  ),
  compare("adapter for rate limits", adapters.rateLimitStore, {
    ...REDIS,
    work: "increment",
  }, versus([adapters.rateLimitRedis])),
  compare("adapter for telemetry, off", adapters.telemetryOff, {
    work: "get",
    inFlight: 1,
  }, versus([ours.memory])),
];
