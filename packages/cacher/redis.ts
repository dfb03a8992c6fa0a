/**
 * Puts the Redis client in a bundle: `import "@tundralibs/cacher/redis"`.
 * Without a bundler, `RedisCacher` loads it by itself.
 *
 * @module
 */
import "@tundralibs/cacher-engines/redis";

export { RedisCacher } from "./engines.ts";
