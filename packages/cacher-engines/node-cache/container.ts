import NodeCache from "node-cache";
import type { Container, Slot } from "../memory/container.ts";

/** A slot, and its place in a ring that runs from least to most recently used. */
class Place {
  readonly key: string;
  slot: Slot;
  older: Place = this;
  newer: Place = this;

  constructor(key: string, slot?: Slot) {
    this.key = key;
    this.slot = slot!;
  }

  leave(): void {
    this.older.newer = this.newer;
    this.newer.older = this.older;
  }

  moveBefore(place: Place): void {
    this.leave();
    this.older = place.older;
    this.newer = place;
    place.older = this.older.newer = this;
  }
}

// node-cache keeps a plain object, which "__proto__" or "toString" would corrupt.
const PREFIX = ":";

/** Slots in a node-cache, which has no bound or eviction of its own. */
export class NodeCacheContainer implements Container {
  // Slots are private copies with lifetimes of their own, so it needs no timer.
  readonly #cache = new NodeCache({ useClones: false, checkperiod: 0 });
  readonly #maxBytes: number;
  readonly #evicted: (key: string) => void;
  #end = new Place("");
  #bytes = 0;

  constructor(maxBytes: number, evicted: (key: string) => void) {
    this.#maxBytes = maxBytes;
    this.#evicted = evicted;
  }

  get(key: string): Slot | undefined {
    const place = this.#find(key);
    place?.moveBefore(this.#end);
    return place?.slot;
  }

  peek(key: string): Slot | undefined {
    return this.#find(key)?.slot;
  }

  set(key: string, slot: Slot): void {
    let place = this.#find(key);
    this.#bytes += slot.bytes - (place?.slot.bytes ?? 0);
    if (place) place.slot = slot;
    else this.#cache.set(PREFIX + key, place = new Place(key, slot));
    place.moveBefore(this.#end);
    while (this.#bytes > this.#maxBytes) {
      const oldest = this.#end.newer.key;
      this.delete(oldest);
      this.#evicted(oldest);
    }
  }

  delete(key: string): void {
    const place = this.#cache.take<Place>(PREFIX + key);
    place?.leave();
    this.#bytes -= place?.slot.bytes ?? 0;
  }

  clear(): void {
    this.#cache.flushAll();
    this.#end = new Place("");
    this.#bytes = 0;
  }

  keys(): string[] {
    return this.#cache.keys().map((key) => key.slice(PREFIX.length));
  }

  #find(key: string): Place | undefined {
    return this.#cache.get(PREFIX + key);
  }
}
