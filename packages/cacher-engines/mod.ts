/**
 * The cache engines, and the contract for writing another. Most programs
 * import these through `@tundralibs/cacher`.
 *
 * @module
 */
export type {
  EngineSSLOptions,
  FileTLS,
  InlineTLS,
} from "@tundralibs/compat/net";
export type { LimitOptions } from "@tundralibs/drivers";
export type {
  MemcachedOptions,
  MemcachedServer,
} from "@tundralibs/drivers/memcached";
export type {
  RedisNodes,
  RedisOptions,
  RedisRetryOptions,
  RedisSentinelOptions,
  RedisStatus,
} from "@tundralibs/drivers/redis/options";
export { AbstractEngine } from "./core/abstract-engine.ts";
export { MAX_BATCH, readList, readSwitch } from "./core/arguments.ts";
export {
  decode as decodeValue,
  encode as encodeValue,
  type Encoded,
} from "./core/codec.ts";
export type { Stored } from "./core/entry.ts";
export {
  CacherEngineError,
  CacherError,
  type CacherErrorCode,
  type CacherErrorReason,
  configured,
  invalid,
} from "./core/errors.ts";
export type { Snapshot } from "./core/snapshot.ts";
export { encodeSorted } from "./core/sorted.ts";
export { StoreEngine } from "./core/store-engine.ts";
export {
  type Area,
  type Awaitable,
  type Backend,
  type BackendEvents,
  KEEP,
  type KeyPage,
  type Store,
  type Versioned,
  type Watch,
} from "./core/store.ts";
export { randomUint64 } from "./core/token.ts";
export type * from "./core/types.ts";
export { MemCacher, type MemCacherOptions } from "./memcached/mod.ts";
export { MemoryCacher, type MemoryCacherOptions } from "./memory/mod.ts";
export { NodeCacher } from "./node-cache/mod.ts";
export { RedisCacher, type RedisCacherOptions } from "./redis/mod.ts";
export type * from "./redis/structures/types.ts";
export { TieredCacher, type TieredCacherOptions } from "./tiered/mod.ts";
