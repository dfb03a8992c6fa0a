/** The short way to write a row. */

import { client, type Source } from "../client.ts";
import type { Row, Target } from "../row.ts";
import type { ServerKind } from "../servers.ts";
import type { Load } from "../worker/types.ts";

/** A cache, on its own server or under its own load if those of the row do not suit it. */
export type Entry = Source & { on?: ServerKind; load?: Partial<Load> };

/** The load of a row, and its servers. */
export type Setting = Load & { on?: ServerKind };

/** Other contestants, and how ours should stand against the best of them. */
export type Rivals = Omit<Target, "against"> & { entries: Entry[] };

/** Within a tenth. */
export const LEVEL = 0.9;

export function versus(
  entries: Entry[],
  ratio = LEVEL,
  stretch?: number,
): Rivals {
  return { entries, ratio, stretch };
}

/** Contestants that set no target, mostly as they do less than we do and show where the limit lies. */
export function floor(...entries: Entry[]): Rivals {
  return { entries };
}

/** A row in which `ours` and all the rivals are given the same load. */
export function compare(
  name: string,
  ours: Entry,
  { on, ...load }: Setting,
  ...rivals: Rivals[]
): Row {
  const all = new Set([ours, ...rivals.flatMap(({ entries }) => entries)]);
  return {
    name,
    contestants: [...all].map((entry) =>
      client(entry, { ...load, ...entry.load }, entry.on ?? on)
    ),
    targets: rivals.map(({ entries, ...target }) => ({
      ...target,
      against: entries.map(({ name }) => name),
    })),
  };
}

/** Gives a `compare` for a group of rows, each of which states how it differs from `base`. */
export function variations(
  group: string,
  ours: Entry,
  base: Omit<Setting, "work">,
) {
  return (
    name: string,
    change: Partial<Setting> & Pick<Setting, "work">,
    ...rivals: Rivals[]
  ): Row =>
    compare(`${group} ${name}`, ours, { ...base, ...change }, ...rivals);
}

/** The same cache doing a plain `get`, as a measure for a read that does more. */
export function plainGet(source: Source): Entry {
  return { ...source, name: "plain get", load: { work: "get" } };
}

/** The same cache doing a plain `set`, as a measure for a write that does more. */
export function plainSet(source: Source): Entry {
  return { ...source, name: "plain set", load: { work: "set" } };
}

/** Makes a row for reading and a row for writing. */
export function getAndSet(row: (work: "get" | "set") => Row): Row[] {
  return [row("get"), row("set")];
}

/** The sizes at which JSON is most of the work. */
const LARGE = [["10 KB", 10_000], ["500 KB", 500_000]] as const;

type Vary = ReturnType<typeof variations>;

/** Rows for a server's smallest and largest values, beside the floor that limits each. */
export function sizeRows(
  row: Vary,
  rivals: Rivals,
  socket: Entry,
  json: Entry,
): Row[] {
  return [
    row("get, 20 B", { work: "get", bytes: 20 }, rivals),
    row("set, 20 B", { work: "set", bytes: 20 }, rivals, floor(socket)),
    ...largeRows(row, rivals, floor(json)),
  ];
}

/** Rows for reading and writing large values. */
export function largeRows(row: Vary, ...rivals: Rivals[]): Row[] {
  return LARGE.flatMap(([size, bytes]) =>
    getAndSet((work) => row(`${work}, ${size}`, { work, bytes }, ...rivals))
  );
}

const KINDS = {
  "non-ASCII": { value: "unicode" },
  "Date, Map and Set": { value: "rich" },
  "10 KB of bytes": { value: "bytes", bytes: 10_000 },
} as const;

/** Rows for reading and writing another kind of value. */
export function kindRows(
  row: Vary,
  kind: keyof typeof KINDS,
  rivals: Rivals,
): Row[] {
  return getAndSet((work) =>
    row(`${work}, ${kind}`, { work, ...KINDS[kind] }, rivals)
  );
}
