import { AbstractEngine, CacherEngineError } from "@tundralibs/cacher-engines";
import { show } from "@tundralibs/compat/runtime";

/** The longest lifetime that a cache takes, in seconds. */
const LONGEST = 1e12;

const sections = new WeakMap<AbstractEngine, Map<string, AbstractEngine>>();

/** An error for something that a framework's adapter was set up with. */
export function misconfigured(message: string): CacherEngineError {
  return new CacherEngineError("CONFIG_INVALID", { message });
}

/** Refuses what is not a cache, such as a URL or a Redis client. */
export function checkCache(user: string, cache: unknown): void {
  if (cache instanceof AbstractEngine) return;
  // Not shown: a URL can hold a password.
  throw misconfigured(
    `${user} needs a cache, such as Cacher.fromURL gives, but got a value of type ${typeof cache}`,
  );
}

/**
 * The namespace `{cache.name}/{kind}`, or `{cache.name}/{kind}/{name}`, so that
 * a framework's keys and its `clear()` reach nobody else's entries. It is the
 * same instance each time, which keeps the calls of two stores in order.
 */
export function section(
  cache: AbstractEngine,
  kind: string,
  name?: string,
): AbstractEngine {
  const path = name === undefined ? kind : `${kind}/${escapeName(name)}`;
  let known = sections.get(cache);
  if (!known) sections.set(cache, known = new Map());
  let found = known.get(path);
  if (!found) known.set(path, found = cache.namespace(`${cache.name}/${path}`));
  return found;
}

function escapeName(name: string): string {
  if (typeof name === "string") {
    return name.replace(/[%:/]/g, encodeURIComponent);
  }
  throw misconfigured(`A namespace must be a string, but is ${show(name)}`);
}

/**
 * An expiry that lasts until the Unix time `endMs` even on Memcached, whose
 * clock can end a lifetime a second early. Readers must check the time.
 */
export function outlasting(endMs: number): number {
  const seconds = Math.ceil((endMs - Date.now()) / 1000);
  return Math.min(Math.max(0, seconds) + 1, LONGEST);
}

/** Each key of a cache once, with its value if that is still there. */
export async function* entries<T>(
  cache: AbstractEngine,
): AsyncGenerator<[string, T | undefined], void> {
  const seen = new Set<string>();
  let cursor = "0";
  do {
    const page = await cache.scan({ cursor });
    const keys = page.keys.filter((key) => !seen.has(key) && seen.add(key));
    const values = await cache.getMany<T>(keys);
    for (const [i, key] of keys.entries()) yield [key, values[i]];
    cursor = page.cursor;
  } while (cursor !== "0");
}
