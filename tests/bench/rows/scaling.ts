/** Ten times the job should cost at most about ten times as much. */

import type { Row } from "../row.ts";
import { compare, type Entry, floor, type Setting, versus } from "./compare.ts";
import { floors, ours } from "./sources.ts";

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
  targeted = true,
): Row {
  const at = (size: number): Entry => ({
    ...engine,
    name: `${dimension} = ${size.toLocaleString("en")}`,
    load: { [dimension]: size },
  });
  const calls = dimension === "bytes" || dimension === "batch" ? 1 : 10;
  const rivals = targeted ? versus([at(from)], calls / LIMIT) : floor(at(from));
  return compare(`scaling ${name}`, at(from * 10), setting, rivals);
}

const FLOORS = {
  memcached: floors.memcachedSocket,
  redis: floors.redisSocket,
  memory: floors.json,
};

export const rows: Row[] = (["memcached", "redis", "memory"] as const).flatMap(
  (name) => {
    const on = name === "memory" ? undefined : name;
    const one = (work: Setting["work"]): Setting => ({ on, work, inFlight: 1 });
    const [what, dimension, from] = on
      ? ["calls in flight", "inFlight", 1000] as const
      : ["stored entries", "entries", 10_000] as const;
    return [
      tenfold(`${name} value size`, ours[name], one("mixed"), "bytes", 50_000),
      tenfold(`${name} batch size`, ours[name], one("getMany"), "batch", 100),
      tenfold(`${name} ${what}`, ours[name], one("mixed"), dimension, from),
      tenfold(
        `${name} ${what}, ${FLOORS[name].name}`,
        FLOORS[name],
        one("mixed"),
        dimension,
        from,
        false,
      ),
    ];
  },
);
