import type { AbstractEngine, Loader } from "@tundralibs/cacher-engines";
import { misconfigured } from "../checks.ts";
import { labelsOf, type Operation, type Recorder } from "./recorder.ts";
import type { Attributes } from "./types.ts";

type Method = (...args: unknown[]) => unknown;

const found = (value: unknown): Attributes => ({
  "cacher.hit": value !== undefined,
});
const applied = (done: boolean): Attributes => ({ "cacher.applied": done });

/** Each method that gets a span. `clear` and `keys` go through two of them. */
const CALLS = {
  get: { keyed: true, describe: found },
  getOrText: { keyed: true, describe: found },
  getWithRevision: { keyed: true, describe: found },
  has: { keyed: true, describe: (has: boolean) => ({ "cacher.hit": has }) },
  ttl: { keyed: true },
  set: { keyed: true },
  delete: { keyed: true },
  add: { keyed: true, describe: applied },
  replace: { keyed: true, describe: applied },
  setIfRevision: { keyed: true, describe: applied },
  deleteIfRevision: { keyed: true, describe: applied },
  setIfEqual: { keyed: true, describe: applied },
  deleteIfEqual: { keyed: true, describe: applied },
  touch: { keyed: true, describe: applied },
  update: { keyed: true },
  increment: { keyed: true },
  decrement: { keyed: true },
  getOrSet: { keyed: true },
  withLock: { keyed: true },
  getMany: {
    describe: (values: unknown[]) => ({
      "cacher.batch.size": values.length,
      "cacher.batch.hits": values.filter((one) => one !== undefined).length,
    }),
  },
  setMany: {},
  deleteMany: {},
  clearAndCount: { name: "clear" },
  scan: {},
  invalidateTags: {},
  init: {},
  finalize: {},
} satisfies { [Name in keyof AbstractEngine]?: Call };

interface Call extends Partial<Pick<Operation, "name" | "describe">> {
  /** Whether its first argument is a key. */
  keyed?: boolean;
}

const attached = new WeakMap<
  AbstractEngine,
  { recorder: Recorder; detach(): void }
>();

/** Shadows a method on one instance, and gives the function that undoes it. */
function shadow(
  cache: AbstractEngine,
  name: string,
  wrap: (original: Method) => Method,
): () => void {
  const before = Object.getOwnPropertyDescriptor(cache, name);
  const value = wrap(Reflect.get(cache, name).bind(cache));
  const rules = { configurable: true, writable: true, enumerable: false };
  Object.defineProperty(cache, name, { ...rules, value });
  return () => {
    if (before) Object.defineProperty(cache, name, before);
    else Reflect.deleteProperty(cache, name);
  };
}

/**
 * Sends the calls and events of a cache, and of the namespaces it makes later,
 * to `recorder`. Only these instances change, so other caches pay nothing.
 */
export function attach(cache: AbstractEngine, recorder: Recorder): () => void {
  const earlier = attached.get(cache);
  if (earlier && !earlier.recorder.stopped) {
    throw misconfigured(
      `The cache ${
        JSON.stringify(cache.name)
      } is instrumented already: first call the function that instrument returned`,
    );
  }
  earlier?.detach();

  const labelled = (name: string): Operation => ({
    name,
    labels: { ...labelsOf(cache), "cacher.operation": name },
  });
  const load = labelled("load");
  const traced = (key: unknown, loader: unknown): unknown =>
    typeof loader !== "function"
      ? loader
      : ((context) =>
        recorder.run({ ...load, key }, () => loader(context))) satisfies Loader<
          unknown
        >;

  const undo = recorder.count(cache);
  for (const [method, call] of Object.entries<Call>(CALLS)) {
    const operation = { ...call, ...labelled(call.name ?? method) };
    undo.push(shadow(cache, method, (original) => (...args) => {
      const key = call.keyed ? args[0] : undefined;
      if (method === "getOrSet") args[1] = traced(key, args[1]);
      const work = () => original(...args) as Promise<unknown>;
      return recorder.run({ ...operation, key }, work);
    }));
  }
  undo.push(shadow(cache, "namespace", (original) => (name) => {
    const child = original(name) as AbstractEngine;
    if (!recorder.stopped) attach(child, recorder);
    return child;
  }));

  function detach(): void {
    for (const step of undo.splice(0)) step();
  }
  attached.set(cache, { recorder, detach });
  return detach;
}
