import { invalid } from "@tundralibs/cacher-engines";
import { show } from "@tundralibs/compat/runtime";
import type { AbstractEngine } from "../engines.ts";

const MAX_OPEN = 10_000;

/** The caches, one for each namespace in use, that share an engine's connection. */
export class Namespaces {
  readonly engine: AbstractEngine;
  readonly #open = new Map<string, AbstractEngine>();

  constructor(engine: AbstractEngine) {
    this.engine = engine;
  }

  get(namespace: string): AbstractEngine {
    return this.#open.get(namespace) ?? this.#add(namespace);
  }

  /** Waits for the calls already made, then closes the engine. */
  async close(): Promise<void> {
    await Promise.all(Array.from(this.#open.values(), (one) => one.finalize()));
    await this.engine.finalize();
  }

  #add(namespace: string): AbstractEngine {
    if (typeof namespace !== "string") {
      throw invalid(`A namespace must be a string, but is ${show(namespace)}`);
    }
    // Left as it is, ("a:b", "c") would be the same key as ("a", "b:c").
    const name = namespace.replace(/[%:]/g, encodeURIComponent);
    const cache = this.engine.namespace(name);
    if (this.#open.size >= MAX_OPEN) {
      this.#open.delete(this.#open.keys().next().value!);
    }
    this.#open.set(namespace, cache);
    return cache;
  }
}
