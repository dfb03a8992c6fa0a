/** The rows that the project's claims rest on: 200-byte objects, against every peer. */

import type { Row } from "../row.ts";
import { compare, LEVEL, versus } from "./compare.ts";
import { library, ours, raw } from "./sources.ts";

const RAW = Object.values(raw);
const COPYING = [
  library.bentoMemory,
  library.unstorageMemory,
  library.nodeCache,
  library.keyvMemory,
];

export const rows: Row[] = [
  compare(
    "memcached get, 64 in flight",
    ours.memcached,
    { on: "memcached", work: "get", inFlight: 64 },
    versus(RAW, 2, 3),
    versus([library.keyvMemcached], 4),
  ),
  compare(
    "memcached set, 64 in flight",
    ours.memcached,
    { on: "memcached", work: "set", inFlight: 64 },
    versus(RAW, 1.25, 2),
    versus([library.keyvMemcached], 4),
  ),
  ...(["get", "set"] as const).map((work) =>
    compare(
      `memcached ${work}, 1 in flight`,
      ours.memcached,
      { on: "memcached", work, inFlight: 1 },
      versus([...RAW, library.keyvMemcached]),
    )
  ),
  compare(
    "memory get",
    ours.memory,
    { work: "get", inFlight: 1 },
    versus(COPYING, 2),
    versus([library.cacheManagerMemory], LEVEL, 2),
  ),
  compare(
    "memory set",
    ours.memory,
    { work: "set", inFlight: 1 },
    versus(COPYING, 1.25),
    { entries: [library.cacheManagerMemory] },
  ),
].map((row) => ({ ...row, headline: true }));
