import type { AbstractEngine } from "../engines.ts";
import { toRedisTTL } from "../ttl.ts";
import type { Namespace } from "./namespace.ts";
import { refuse } from "./options.ts";
import type { ValueReads, ValueWrites } from "./types/values.ts";
import { typed } from "./values.ts";
import { readExpiry, readWrite, type Write } from "./write-options.ts";

/** What can be read through: an engine, or a watched transaction's connection. */
type Source = Pick<AbstractEngine, "get" | "getMany" | "has" | "ttl">;

/** Checks a call's arguments with `prepare`, and runs the work that it gives. */
export type Runner = Namespace["call"];

const MISS = Promise.resolve(undefined);
const no = (): boolean => false;

/** The reads of a handle or a planner. A disabled namespace has no values. */
export function valueReads(
  namespace: Namespace,
  source: Source,
  call: Runner,
): ValueReads {
  const { names, tally } = namespace;
  const ttl = (key: string, unitMs: number): Promise<number> =>
    call(() => {
      names.key(key);
      return () => namespace.enabled ? source.ttl(key) : MISS;
    }, (left) => toRedisTTL(left, unitMs));
  return {
    cacheGet: <T>(key: string) =>
      call(() => {
        names.key(key);
        return () => namespace.enabled ? source.get<T>(key) : MISS;
      }, tally),
    cacheGetMany: <T>(given: readonly string[]) =>
      call(() => {
        if (!Array.isArray(given)) {
          refuse("cacheGetMany takes an array of keys");
        }
        const keys = names.keys(given);
        return () =>
          namespace.enabled
            ? source.getMany<T>(keys)
            : Promise.resolve(keys.map(() => undefined));
      }, (values) => values.map(tally)),
    cacheExists: (key) =>
      call(() => {
        names.key(key);
        return () => namespace.enabled ? source.has(key) : MISS.then(no);
      }),
    cacheTTL: (key) => ttl(key, 1000),
    cachePTTL: (key) => ttl(key, 1),
  };
}

function store(
  namespace: Namespace,
  key: string,
  write: Write,
): Promise<boolean | void> {
  const { engine } = namespace;
  const { value, expiry = namespace.defaultExpiry, keepTTL } = write;
  // Other processes may have the namespace enabled, and must not keep the old value.
  if (!namespace.enabled) {
    return write.condition
      ? Promise.resolve(false)
      : engine.delete(key).then(no);
  }
  const options = { expiry, keepTTL };
  switch (write.condition) {
    case "ifMissing":
      return engine.add(key, value, options);
    case "ifExisting":
      return engine.replace(key, value, options);
    case "ifEqual":
      return engine.setIfEqual(key, value, write.expected, options);
    default:
      return engine.set(key, value, options);
  }
}

const wrote = (result: boolean | void): boolean => result !== false;

/** The writes of a handle. */
export function valueWrites(namespace: Namespace): ValueWrites {
  const { names, engine, call } = namespace;
  const local = namespace.type === "node";
  return {
    cacheSet: (key, value, options) =>
      call(() => {
        names.key(key);
        const write = readWrite(value, options, local);
        return () => store(namespace, key, write);
      }, wrote),
    cacheDrop: (given) =>
      call(() => {
        const keys = names.keys(given);
        return () => engine.deleteMany(keys);
      }),
    cacheDropIfEqual: (key, given) =>
      call(() => {
        names.key(key);
        const expected = typed(given);
        return () => engine.deleteIfEqual(key, expected);
      }),
    cacheExpire: (key, lifetime) =>
      call(() => {
        names.key(key);
        const expiry = readExpiry(lifetime);
        return () => engine.touch(key, expiry);
      }),
  };
}
