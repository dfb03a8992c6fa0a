import { show } from "@tundralibs/compat/runtime";
import { RedisCacher } from "../engines.ts";
import { readConfig } from "./config.ts";

import { CacheError, translating } from "./errors.ts";
import { describe, everyKey } from "./listing.ts";
import { Namespace } from "./namespace.ts";
import { type Given, readOptions, readSwitch, refuse } from "./options.ts";
import type { ListedKey, Listing } from "./types/registry.ts";
import { typed } from "./values.ts";

const SELECTION = ["cache", "namespace", "pattern"];

/** Connects to a namespace's server, reads its version, and disconnects. */
export async function probe(
  config: unknown,
): Promise<{ ok: true; version: string | null }> {
  const namespace = new Namespace(readConfig(config), () => 0);
  const { engine } = namespace;
  try {
    await namespace.ready();
    if (!(engine instanceof RedisCacher)) return { ok: true, version: null };
    return { ok: true, version: await engine.version().catch(namespace.fail) };
  } finally {
    await namespace.close();
  }
}

/** Reads a value, or stores the one that `fallback` makes. */
export async function loadThrough(
  namespace: Namespace,
  key: string,
  fallback: () => unknown,
): Promise<unknown> {
  let loaded = false;
  const load = async (): Promise<unknown> => {
    loaded = true;
    const value = await fallback();
    return value === undefined ? value : typed(value);
  };
  // A reset does not wait for the fallback, which may itself be waiting to use
  // the namespace. It deletes the load's lease instead.
  const [loading] = await namespace.call(() => {
    namespace.names.key(key);
    if (typeof fallback !== "function") {
      refuse(`A fallback must be a function, but is ${show(fallback)}`);
    }
    return () => {
      const { enabled, engine, defaultExpiry: expiry } = namespace;
      return Promise.resolve([
        enabled ? engine.getOrSet(key, load, { expiry }) : load(),
      ]);
    };
  });
  const value = await loading.catch(namespace.fail);
  namespace.tally(loaded ? undefined : value);
  return value;
}

/** Deletes a namespace's keys and disables it, or leaves it as it was. */
export function turnOff(namespace: Namespace): Promise<void> {
  return namespace.call(() => async () => {
    const { enabled } = namespace;
    // First, so that no write lands behind the clearing.
    namespace.enabled = false;
    try {
      await namespace.engine.clear();
    } catch (error) {
      namespace.enabled ||= enabled;
      throw error;
    }
  });
}

/** The namespaces chosen, each with the checked pattern. */
function select(all: Namespace[], given: Given): [Namespace, string][] {
  const { cache = "*", namespace: name = "*" } = given;
  const type = String(cache).trim().toLowerCase();
  if (!["*", "node", "redis", "memcached"].includes(type)) {
    refuse(
      `cache must be "node", "redis", "memcached" or "*", but is ${
        show(cache)
      }`,
    );
  }
  const named = all.filter((one) =>
    name === "*" ? !one.closed : one.name === name
  );
  if (name !== "*" && named.length === 0) {
    throw new CacheError(
      "NAMESPACE_NOT_FOUND",
      `There is no namespace ${show(name)} to select`,
    );
  }
  return named.filter((one) => type === "*" || one.type === type)
    .map((one) => [one, one.names.pattern(given.pattern)]);
}

async function drop({ engine }: Namespace, pattern: string): Promise<number> {
  if (pattern === "*") return await engine.clearAndCount() ?? 0;
  let count = 0;
  for await (const keys of everyKey((page) => engine.scan(page), { pattern })) {
    count += await engine.deleteMany(keys);
  }
  return count;
}

/** Deletes the selected keys. A namespace that fails does not spare the others. */
export async function dropAll(
  all: Namespace[],
  selection: unknown,
): Promise<number> {
  const given = translating(() =>
    readOptions("cacheDropAll", selection, SELECTION)
  );
  const drops = select(all, given).map(([namespace, pattern]) =>
    namespace.call(() => () => drop(namespace, pattern))
  );
  await Promise.allSettled(drops);
  return (await Promise.all(drops)).reduce((sum, count) => sum + count, 0);
}

async function list(
  { engine, name, type }: Namespace,
  pattern: string,
): Promise<ListedKey[]> {
  const listed = new Map<string, ListedKey>();
  for await (const keys of everyKey((page) => engine.scan(page), { pattern })) {
    for (const entry of await describe(engine, keys, false)) {
      listed.set(entry.key, { cache: type, namespace: name, ...entry });
    }
  }
  return [...listed.values()];
}

/** Lists the selected keys. */
export async function listAll(
  all: Namespace[],
  selection: unknown,
): Promise<Listing | ListedKey[]> {
  const given = translating(() =>
    readOptions("cacheListAll", selection, [...SELECTION, "includeErrors"])
  );
  const includeErrors = readSwitch("includeErrors", given.includeErrors);
  const errors: Listing["errors"] = [];
  const lists = select(all, given).map(([namespace, pattern]) =>
    namespace.call(() => () => list(namespace, pattern)).catch((error) => {
      if (!includeErrors) throw error;
      errors.push({ cache: namespace.type, namespace: namespace.name, error });
      return [];
    })
  );
  const keys = (await Promise.all(lists)).flat();
  return includeErrors ? { keys, errors } : keys;
}
