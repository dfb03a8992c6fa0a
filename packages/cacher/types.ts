/**
 * Options, results, and the contract of an engine.
 *
 * @module
 */
export type {
  Area,
  Awaitable,
  Backend,
  BackendEvents,
  CacheEvents,
  CacherOptions,
  CacheStats,
  CacheValue,
  CounterOptions,
  Health,
  KeyPage,
  Loader,
  LoadOptions,
  LockOptions,
  MemCacherOptions,
  MemoryCacherOptions,
  RedisCacherOptions,
  Revisioned,
  ScanOptions,
  SetOptions,
  Store,
  Stored,
  TieredCacherOptions,
  Versioned,
  Watch,
  WorkContext,
} from "@tundralibs/cacher-engines";
export type {
  EngineSSLOptions,
  WorkersSSLOptions,
} from "@tundralibs/compat/net";
export type { MemcachedServer } from "@tundralibs/drivers/memcached";
