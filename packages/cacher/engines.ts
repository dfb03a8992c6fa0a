/**
 * The built-in engines, and the classes to extend for another.
 *
 * @module
 */
export {
  AbstractEngine,
  KEEP,
  MemCacher,
  type MemCacherOptions,
  MemoryCacher,
  type MemoryCacherOptions,
  NodeCacher,
  RedisCacher,
  type RedisCacherOptions,
  StoreEngine,
  TieredCacher,
  type TieredCacherOptions,
} from "@tundralibs/cacher-engines";
