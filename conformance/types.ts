import type {
  AbstractEngine,
  CacherOptions,
  Store,
} from "@tundralibs/cacher-engines";

/** One test, for any runner. Cases can run at the same time. */
export interface Case {
  /** The rule that it checks. */
  readonly name: string;
  /** Resolves if the engine keeps the rule, and rejects with what to fix if not. */
  run(): Promise<void>;
}

/** Where a server listens. */
export interface Endpoint {
  /** A name or address that the trusted certificates cover. */
  host: string;
  /** Its TCP port. */
  port: number;
}

/** Makes a cache on the engine under test. It must pass `options` on. */
export type Factory = (name: string, options: CacherOptions) => AbstractEngine;

/**
 * A group of calls that an engine may refuse with `OPERATION_NOT_SUPPORTED`.
 * `conditional` also brings `touch`, tags, locks, stale values and loads that
 * span instances. `lifetime` is `ttl`, and with `conditional` also `keepTTL`.
 */
export type Capability = "conditional" | "counters" | "lifetime" | "listing";

/** The engine under test. */
export interface Subject {
  /** Makes a cache. The case that asked for it finalizes it. */
  create: Factory;
  /** Whether two caches of one name see the same entries. Default: they do. */
  shared?: boolean;
  /** What must work. Any other capability must work or be refused. Default: none. */
  capabilities?: readonly Capability[];
  /** How coarse the clock is that ends lifetimes. Default 0; Memcached's is 1000. */
  clockStepMs?: number;
  /** How long a local tier may serve what another instance has changed. Default 0. */
  staleMs?: number;
  /**
   * Reaches behind a cache to the keys of its tags or locks. With it, more
   * cases check that those keys expire, and what their eviction does.
   */
  behind?(
    cache: AbstractEngine,
    area: "tag" | "lock",
  ): Pick<Store, "ttl" | "delete">;
}
