/** The interfaces that stand on an engine. */

import type { Row } from "../row.ts";
import { compare, getAndSet, versus } from "./compare.ts";
import { adapters, library, ours } from "./sources.ts";

const REDIS = { on: "redis", inFlight: 64 } as const;

export const rows: Row[] = [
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
