/** The short way to write a row. */

import { client, type Source } from "../client.ts";
import type { Row, Target } from "../row.ts";
import type { ServerKind } from "../servers.ts";
import type { Load } from "../worker/types.ts";

/** A cache, on its own server or under its own load if those of the row do not suit it. */
export type Entry = Source & { on?: ServerKind; load?: Partial<Load> };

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

/** Contestants that do less than we do, to show where the limit lies. They set no target. */
export function floor(...entries: Entry[]): Rivals {
  return { entries };
}

/** A row in which `ours` and all the rivals are given the same load. */
export function compare(
  name: string,
  ours: Entry,
  { on, ...load }: Load & { on?: ServerKind },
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
