/** The JSON form of a run. */

import { arch, cpus, totalmem, type } from "node:os";
import { tool, type ToolName } from "../harness/tools.ts";
import type { RowResult } from "./measure.ts";
import { peerVersions } from "./stage.ts";

export type Report = {
  /** False if the rounds were too short, or contestants were left out. */
  comparable: boolean;
  machine: string;
  /** Of the runtimes, servers and peers. */
  versions: Record<string, string>;
  rows: RowResult[];
};

export async function report(
  rows: RowResult[],
  comparable: boolean,
): Promise<Report> {
  const runtimes = new Set(rows.map(({ runtime }) => runtime as ToolName));
  const versions: Record<string, string> = {};
  for (const name of runtimes) versions[name] = (await tool(name)).version;
  versions["memcached server"] = (await tool("memcached")).version;
  versions["Redis server"] = (await tool("redis7")).version;
  const memory = Math.round(totalmem() / 2 ** 30);
  return {
    comparable,
    machine: `${cpus().length} cores of ${cpus()[0].model.trim()}, ` +
      `${memory} GiB, ${type()} ${arch()}`,
    versions: { ...versions, ...peerVersions() },
    rows,
  };
}
