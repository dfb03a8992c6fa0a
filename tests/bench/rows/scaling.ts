/** Ten times the job should cost at most about ten times as much. */

import type { Row } from "../row.ts";
import { compare, type Entry, type Setting, versus } from "./compare.ts";
import { ours } from "./sources.ts";

/** What "about ten times" allows. */
const LIMIT = 12.5;

type Dimension = "bytes" | "batch" | "inFlight" | "entries";

/**
 * Ours at ten times `from`, beside itself at `from`. With larger values or batches a call is ten
 * times the job. With more in flight or more entries, the job is ten times the calls.
 */
function tenfold(
  name: string,
  engine: Entry,
  setting: Setting,
  dimension: Dimension,
  from: number,
): Row {
  const at = (size: number): Entry => ({
    ...engine,
    name: `${dimension} = ${size.toLocaleString("en")}`,
    load: { [dimension]: size },
  });
  const calls = dimension === "bytes" || dimension === "batch" ? 1 : 10;
  const rivals = versus([at(from)], calls / LIMIT);
  return compare(`scaling ${name}`, at(from * 10), setting, rivals);
}

export const rows: Row[] = (["memcached", "redis", "memory"] as const).flatMap(
  (name) => {
    const on = name === "memory" ? undefined : name;
    const row = (
      what: string,
      work: Setting["work"],
      inFlight: number,
      dimension: Dimension,
      from: number,
    ) =>
      tenfold(
        `${name} ${what}`,
        ours[name],
        { on, work, inFlight },
        dimension,
        from,
      );
    return [
      row("value size", "mixed", 1, "bytes", 50_000),
      row("batch size", "getMany", 1, "batch", 100),
      on
        ? row("calls in flight", "mixed", 1000, "inFlight", 1000)
        : row("stored entries", "mixed", 1, "entries", 10_000),
    ];
  },
);
