/** The keys and values that contestants are given. */

import { Buffer } from "node:buffer";
import type { Load, Setup } from "./types.ts";

/** A kind of value. Each carries a number, so that a reply can be checked while the clock runs. */
type Kind = {
  make(id: number, bytes: number): unknown;
  idOf(value: never): number;
};

const byId = (value: { id: number }) => value.id;
const size = (value: unknown) => Buffer.byteLength(JSON.stringify(value));

function user(id: number, name: string) {
  return {
    id,
    name: `${name} ${id}`,
    email: `user${id}@example.com`,
    active: id % 2 === 0,
    score: id % 1000 + 0.5,
    roles: ["reader", "editor"],
    address: { city: "London", zip: "N1 9GU" },
    note: "",
  };
}

/** One record of `bytes`; above 1 KB a list of records, since one long string would flatter JSON. */
function object(id: number, bytes: number, name: string, filler: string) {
  if (bytes < 200) return { id, n: "Ada" };
  if (bytes > 1000) {
    const users = Array.from(
      { length: bytes / 200 },
      (_, i): unknown => object(i, 200, name, filler),
    );
    return { id, users };
  }
  const value = user(id, name);
  const missing = Math.max(0, bytes - size(value));
  // Parsed, so that its strings are flat, as those of a database row are.
  return JSON.parse(JSON.stringify({
    ...value,
    note: filler.repeat(missing / Buffer.byteLength(filler)),
  }));
}

export const VALUES = {
  object: { make: (id, bytes) => object(id, bytes, "Ada", "x"), idOf: byId },
  unicode: { make: (id, bytes) => object(id, bytes, "Zoë", "字"), idOf: byId },
  rich: {
    make: (id) => ({
      ...user(id, "Ada"),
      since: new Date(id),
      roles: new Set(["reader", "editor"]),
      limits: new Map([["bytes", 2n ** 60n]]),
    }),
    idOf: byId,
  },
  bytes: {
    make(id, bytes) {
      const value = Buffer.from(Array.from({ length: bytes }, (_, i) => i));
      value.writeUInt32LE(id);
      return value;
    },
    idOf: (value: Buffer) => value.readUInt32LE(),
  },
  text: {
    make: (id, bytes) => `${id} `.padEnd(bytes, "some text "),
    idOf: (value: string) => parseInt(value.slice(0, 12)),
  },
} satisfies Record<string, Kind>;

export const KEYS = {
  plain: (id: string) => `user:${id}`,
  /** Memcached cannot take it as it is. */
  escaped: (id: string) => `search for café ${id}`,
  /** Longer than Memcached allows. */
  hashed: (id: string) => `/products?${"filter=on&".repeat(30)}page=${id}`,
};

/** Keys, and a value for each. */
export class Data {
  readonly keys: string[];
  readonly idOf: (value: unknown) => number;
  values: unknown[] = [];
  ids: number[] = [];
  readonly #make: (id: number) => unknown;
  #nextId = 100_000;

  constructor({ name, load }: Setup) {
    const { value = "object", key = "plain", bytes = 200 }: Load = load;
    const { entries = Math.min(1000, Math.floor(8e6 / bytes)) } = load;
    const kind: Kind = VALUES[value];
    // Raw clients have no namespace, so the keys themselves keep contestants apart.
    this.keys = JSON.parse(JSON.stringify(
      Array.from({ length: entries }, (_, i) => KEYS[key](`${name}:${i}`)),
    ));
    this.idOf = kind.idOf as (value: unknown) => number;
    this.#make = (id) => kind.make(id, bytes);
    this.renew();
  }

  /** Gives every key a value that it has never had, so that a write that is dropped shows. */
  renew(): void {
    this.ids = this.keys.map(() => this.#nextId++);
    this.values = this.ids.map(this.#make);
  }
}
