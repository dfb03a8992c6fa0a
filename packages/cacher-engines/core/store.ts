import type { Stored } from "./entry.ts";

/** A result that an in-process store gives at once and a server gives later. */
export type Awaitable<T> = T | Promise<T>;

/** As a lifetime in {@linkcode Store.swap}: leave the current one as it is. */
export const KEEP: number = -1;

/** An entry, and a token that matches only while that entry is unchanged. */
export interface Versioned {
  /** The encoded entry. */
  stored: Stored;
  /** Opaque to everything but the store that made it. */
  revision: string;
}

/** One page of keys. A scan starts and ends at cursor `"0"`. */
export interface KeyPage {
  /** Where to continue. */
  cursor: string;
  /** Keys without their namespace. A key may appear on more than one page. */
  keys: string[];
}

/**
 * One key space of encoded entries: all that an engine has to translate.
 *
 * Keys are any strings, without the namespace. Lifetimes are whole
 * milliseconds, and 0 is never. A store knows nothing of what entries mean.
 * A missing guarantee makes the calls that need it reject; a missing speed-up
 * is built on the required methods.
 */
export interface Store {
  /** Reads an entry. */
  get(key: string): Awaitable<Stored | undefined>;
  /** Writes an entry. If it is too large, removes the older one and fails. */
  set(key: string, stored: Stored, ttlMs: number): Awaitable<unknown>;
  /** Removes an entry, and says whether there was one. */
  delete(key: string): Awaitable<boolean>;
  /** Removes every entry, and counts them if it can. Never overlaps a call. */
  clear(): Awaitable<number | undefined>;

  /** Speed-up: `get` for several keys, in order. */
  getMany?(keys: readonly string[]): Awaitable<(Stored | undefined)[]>;
  /** Speed-up: `set` for several entries, in order. */
  setMany?(
    entries: readonly (readonly [string, Stored])[],
    ttlMs: number,
  ): Awaitable<unknown>;
  /** Speed-up: `delete` for several keys, in order. */
  deleteMany?(keys: readonly string[]): Awaitable<boolean[]>;
  /**
   * Speed-up: like `get`, but the result may be cut anywhere after the first
   * character that follows the header. A key of another type reads as `""`.
   */
  head?(key: string): Awaitable<Stored | undefined>;
  /** Speed-up: `head`, then `ttl`. */
  headAndTTL?(
    key: string,
  ): Awaitable<[head: Stored | undefined, ms: number | undefined]>;
  /** Speed-up: sets the lifetime without a rewrite, if the entry is `stored`. */
  extend?(key: string, stored: Stored, ttlMs: number): Awaitable<unknown>;
  /**
   * Speed-up: sets the lifetime of a key of any type, and says whether there
   * was one. Gives `undefined`, with nothing changed, if it has a header.
   */
  touch?(key: string, ttlMs: number): Awaitable<boolean | undefined>;
  /** Speed-up: `add`, then `peek`. */
  peekOrAdd?(
    key: string,
    stored: Stored,
    ttlMs: number,
  ): Awaitable<Versioned | undefined>;

  /** Guarantee: writes only if the key is absent. */
  add?(key: string, stored: Stored, ttlMs: number): Awaitable<boolean>;
  /** Guarantee: reads an entry with its revision, never from a local copy. */
  peek?(key: string): Awaitable<Versioned | undefined>;
  /** Guarantee: writes only if `revision` matches. `ttlMs` may be `KEEP`. */
  swap?(
    key: string,
    revision: string,
    stored: Stored,
    ttlMs: number,
  ): Awaitable<boolean>;
  /** Guarantee: deletes only if `revision` matches. */
  remove?(key: string, revision: string): Awaitable<boolean>;
  /**
   * Guarantee: adds `by`, which may be negative, and stops at 0. A missing key
   * starts at 0 with the lifetime `ttlMs`. Gives `undefined`, with nothing
   * changed, if the entry is anything but decimal digits.
   */
  count?(key: string, by: number, ttlMs: number): Awaitable<number | undefined>;
  /** Guarantee: milliseconds left, `Infinity`, or `undefined` if absent. */
  ttl?(key: string): Awaitable<number | undefined>;
  /** Guarantee: about `count` keys; it may leave out those without `prefix`. */
  scan?(cursor: string, prefix: string, count: number): Awaitable<KeyPage>;
}

/** The key spaces of a namespace. Only `data` is listed and cleared. */
export type Area = "data" | "tag" | "lock";

/** What a {@linkcode Backend} tells the cache that uses it. */
export interface BackendEvents {
  /** An entry was dropped to make room. */
  evicted(key: string): void;
}

/** News of the writes that anyone makes to one namespace. */
export interface Watch {
  /** Whether every write older than a second is known to have been reported. */
  readonly trusted: boolean;
  /** Ends the watch. */
  close(): void;
}

/** Whatever holds the entries: a server, a fleet, or this process. */
export interface Backend {
  /**
   * How its stores behave. `local` ones keep entries in this process and accept
   * a snapshot in place of text. `pipelined` ones apply calls in the order they
   * were made, end each within `timeoutMs`, and reject but never throw. `plain` ones promise neither,
   * so the cache orders and times their calls.
   */
  readonly kind: "local" | "pipelined" | "plain";
  /** The most by which a lifetime can end early, or `ttl` overstate it. */
  readonly clockStepMs: number;
  /** Opens one key space. Does no I/O. */
  store(name: string, area: Area, events: BackendEvents): Store;
  /** Connects, if need be, and proves that every server answers. */
  ping(name: string): Awaitable<unknown>;
  /** Lets go of connections or memory. A later call starts afresh. */
  close(): Awaitable<unknown>;
  /**
   * Reports each changed data key; `undefined` means that any may have changed,
   * as after a lost link. Gives no watch where the server cannot tell.
   */
  watch?(name: string, changed: (key?: string) => void): Watch | undefined;
}

/** Continues with a result, at once if it is already there. */
export function after<T, U>(
  result: Awaitable<T>,
  next: (value: T) => Awaitable<U>,
): Awaitable<U> {
  return result instanceof Promise ? result.then(next) : next(result);
}

/** Gives what `work` does, or what `failed` makes of its failure. */
export function recovering<T>(
  work: () => Awaitable<T>,
  failed: (error: unknown) => Awaitable<T>,
): Awaitable<T> {
  try {
    const result = work();
    return result instanceof Promise ? result.catch(failed) : result;
  } catch (error) {
    return failed(error);
  }
}

/**
 * Maps `items` at once, and stays synchronous if no result is pending. Unlike
 * `Promise.all` it fails only when all have ended, so that none is still in
 * flight when the next call has its turn.
 */
export function each<T, U>(
  items: readonly T[],
  run: (item: T, index: number) => Awaitable<U>,
): Awaitable<U[]> {
  const results = items.map(run);
  if (!results.some((result) => result instanceof Promise)) {
    return results as U[];
  }
  if (results.length === 1) return after(results[0], (result) => [result]);
  return Promise.all(results).catch(async (error) => {
    const ends = await Promise.allSettled(results) as PromiseRejectedResult[];
    // Any other failure would tell the caller that nothing was written.
    const doubt = ends.find(({ reason }) => reason?.code === "OUTCOME_UNKNOWN");
    throw doubt?.reason ?? error;
  });
}
