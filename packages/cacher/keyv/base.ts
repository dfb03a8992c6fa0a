import type { AbstractEngine } from "@tundralibs/cacher-engines";
import { checkCache } from "../checks.ts";
import { entries } from "../scanning.ts";
import { section } from "../section.ts";
import { outlasting } from "../ttl.ts";
import { Emitter } from "./emitter.ts";

/** A value to store, as Keyv has serialized it. */
export interface KeyvEntry {
  /** Its key. */
  key: string;
  /** What `get` will give back. */
  value: unknown;
  /** When it expires, in Unix milliseconds. Default: never. */
  expires?: number;
}

/** Keyv's value is opaque, and engines round lifetimes, so the time goes beside it. */
type Kept = [value: unknown, expires?: number];

function isLive(kept: Kept | undefined): kept is Kept {
  return Array.isArray(kept) && Date.now() <= (kept[1] ?? Infinity);
}

function wrap({ value, expires }: KeyvEntry): [kept: Kept, expiry: number] {
  return (expires ?? Infinity) === Infinity
    ? [[value], 0]
    : [[value, expires], outlasting(expires!)];
}

function unwrap<Value>(kept: Kept | undefined): Value | undefined {
  return isLive(kept) ? kept[0] as Value : undefined;
}

/** What the stores for Keyv 5 and Keyv 6 have in common. */
export abstract class KeyvStoreBase extends Emitter {
  readonly #parent: AbstractEngine;
  #namespace?: string;
  #cache?: AbstractEngine;

  /**
   * Does no I/O. Give each Keyv a store of its own; they may share `cache`.
   *
   * @throws {CacherEngineError} `CONFIG_INVALID` if `cache` is not a cache.
   */
  constructor(cache: AbstractEngine) {
    super();
    checkCache("A Keyv store", cache);
    this.#parent = cache;
  }

  /** Keyv's namespace, which Keyv sets. */
  get namespace(): string | undefined {
    return this.#namespace;
  }

  set namespace(name: string | undefined) {
    this.#namespace = name;
    this.#cache = undefined;
  }

  /** The cache that holds this namespace, for its `stats()` and events. */
  get cache(): AbstractEngine {
    return this.#cache ??= section(
      this.#parent,
      "keyv",
      this.#namespace || undefined,
    );
  }

  /** Reads a value. */
  async get<Value>(key: string): Promise<Value | undefined> {
    return unwrap(await this.cache.get<Kept>(key));
  }

  /** Reads values, in the order of their keys. */
  async getMany<Value>(keys: string[]): Promise<(Value | undefined)[]> {
    return (await this.cache.getMany<Kept>(keys)).map(unwrap<Value>);
  }

  /** Whether there is an unexpired value. */
  async has(key: string): Promise<boolean> {
    return isLive(await this.cache.get<Kept>(key));
  }

  /** `has` for each key. */
  async hasMany(keys: string[]): Promise<boolean[]> {
    return (await this.cache.getMany<Kept>(keys)).map(isLive);
  }

  /** Removes a value, and says whether there was one. */
  async delete(key: string): Promise<boolean> {
    const [existed] = await this._remove([key]);
    return existed;
  }

  /** Removes the values of this namespace, and no others. */
  async clear(): Promise<void> {
    await this.cache.clear();
  }

  /** Each key and value. Memcached rejects with `OPERATION_NOT_SUPPORTED`. */
  async *iterator<Value>(): AsyncGenerator<[string, Awaited<Value>], void> {
    for await (const [key, kept] of entries<Kept>(this.cache)) {
      if (isLive(kept)) yield [key, kept[0] as Awaited<Value>];
    }
  }

  /** Waits for the calls already made. The cache that was given stays connected. */
  async disconnect(): Promise<void> {
    await this.#cache?.finalize();
  }

  /** Writes an entry. */
  protected async _write(entry: KeyvEntry): Promise<true> {
    const [kept, expiry] = wrap(entry);
    await this.cache.set(entry.key, kept, { expiry });
    return true;
  }

  /** Writes entries, in one batch for each lifetime. */
  protected async _writeMany(given: KeyvEntry[]): Promise<boolean[]> {
    const batches = new Map<number, [string, Kept][]>();
    const latest = new Map(given.map((entry) => [entry.key, entry]));
    for (const entry of latest.values()) {
      const [kept, expiry] = wrap(entry);
      if (!batches.has(expiry)) batches.set(expiry, []);
      batches.get(expiry)!.push([entry.key, kept]);
    }
    await Promise.all(
      [...batches].map(([expiry, batch]) =>
        this.cache.setMany(batch, { expiry })
      ),
    );
    return given.map(() => true);
  }

  /** Removes values, and says of each key whether it held one. */
  protected async _remove(keys: string[]): Promise<boolean[]> {
    const [existed, removed] = await Promise.all([
      this.hasMany(keys),
      this.cache.deleteMany(keys),
    ]);
    const left = new Set(keys);
    return keys.map((key, i) => left.delete(key) && existed[i] && removed > 0);
  }
}
