import {
  readRedisSettings,
  REDIS_OPTIONS,
  type RedisOptions,
} from "@tundralibs/drivers/redis/options";
import { StoreEngine } from "../core/store-engine.ts";
import type { CacherOptions } from "../core/types.ts";
import { RedisBackend } from "./backend.ts";

/** Settings of `RedisCacher`. Give one of `host`, `url`, `cluster` and `sentinel`. */
export interface RedisCacherOptions extends CacherOptions, RedisOptions {}

/**
 * A cache on Redis 7.0 or later, or Valkey: one server, a Sentinel master or a
 * Cluster. It connects on first use. A bundle needs
 * `import "@tundralibs/cacher/redis"`.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { RedisCacher } from "@tundralibs/cacher/engines";
 *
 * await using cache = new RedisCacher("app", { url: "redis://localhost:6379" });
 * await cache.set("user:1", { name: "Ada" });
 * assert.deepEqual(await cache.get("user:1"), { name: "Ada" });
 * ```
 */
export class RedisCacher extends StoreEngine {
  /** The name that `Cacher.create` knows it by. */
  readonly Engine: string = "REDIS";

  /**
   * Does no I/O.
   *
   * @throws {CacherEngineError} `CONFIG_MISSING` or `CONFIG_INVALID`.
   */
  constructor(name: string, options: RedisCacherOptions) {
    options ??= {};
    super(
      name,
      options,
      REDIS_OPTIONS,
      () => new RedisBackend(readRedisSettings(options)),
    );
  }
}
