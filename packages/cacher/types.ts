/**
 * Options, results, and the contract of an engine.
 *
 * @module
 */
export type {
  AddOptions,
  Area,
  Awaitable,
  Backend,
  BackendEvents,
  CacheEvents,
  CacherOptions,
  CacheStats,
  CacheValue,
  Coordinates,
  CounterOptions,
  GeoMatch,
  GeoMember,
  GeoSearch,
  Health,
  KeyPage,
  Loader,
  LoadOptions,
  LockOptions,
  MemCacherOptions,
  MemoryCacherOptions,
  MessageListener,
  Planner,
  RankRange,
  RedisCacherOptions,
  RedisGeo,
  RedisSortedSet,
  RedisSubscriber,
  RedisTransaction,
  Revisioned,
  ScanOptions,
  ScoreBound,
  ScoredMember,
  ScoreRange,
  SetOptions,
  Snapshot,
  SortedSetAddOptions,
  StepOutcome,
  Store,
  Stored,
  SubscriberOptions,
  TieredCacherOptions,
  TransactionSetOptions,
  Versioned,
  Watch,
  WatchOptions,
  WatchSession,
  WorkContext,
} from "@tundralibs/cacher-engines";
export type {
  EngineSSLOptions,
  FileTLS,
  InlineTLS,
  WorkersSSLOptions,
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
