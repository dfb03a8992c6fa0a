/** The in-process engines, with one thing changed at a time from the headline rows. */

import type { Row } from "../row.ts";
import {
  compare,
  floor,
  getAndSet,
  kindRows,
  largeRows,
  variations,
  versus,
} from "./compare.ts";
import { floors, library, ours } from "./sources.ts";

const row = variations("memory", ours.memory, { inFlight: 1 });

const fastest = versus([library.unstorageMemory, library.keyvMemory]);
const keyv = versus([library.keyvMemory]);
const bento = versus([library.bentoMemory]);
const nodeCache = versus([library.nodeCache]);
const json = floor(floors.json);

export const rows: Row[] = [
  ...getAndSet((work) => row(`${work}, 20 B`, { work, bytes: 20 }, fastest)),
  ...largeRows(row, fastest),
  ...kindRows(row, "Date, Map and Set", nodeCache),
  ...kindRows(row, "10 KB of bytes", nodeCache),
  row("mixed, skewed keys", { work: "mixed" }, fastest),
  row("getMany of 100", { work: "getMany" }, keyv),
  row("setMany of 100", { work: "setMany" }, keyv),
  row("increment", { work: "increment" }, json),
  row("add and delete", { work: "add" }, json),
  row("compare and swap", { work: "swap" }, json),
  row("getOrSet hit", { work: "getOrSetHit" }, bento),
  row("getOrSet miss", { work: "getOrSetMiss" }, bento),
  row("tagged get", { work: "getTagged" }, bento),
  row("tagged set", { work: "setTagged" }, bento),
  ...getAndSet((work) =>
    compare(
      `node-cache ${work}`,
      ours.nodeCache,
      { work, inFlight: 1 },
      nodeCache,
    )
  ),
];
