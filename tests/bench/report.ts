/** The JSON form of a run. */

import { arch, cpus, totalmem, type } from "node:os";
import { tool, type ToolName } from "../harness/tools.ts";
import type { RowResult } from "./measure.ts";
import { peerVersions } from "./stage.ts";

export type Report = {
  quick: boolean;
  machine: string;
  /** Of the runtimes, servers and peers. */
  versions: Record<string, string>;
  rows: RowResult[];
};

export async function report(
  rows: RowResult[],
  quick: boolean,
): Promise<Report> {
  const runtimes = new Set(rows.map(({ runtime }) => runtime as ToolName));
  const versions: Record<string, string> = {};
  for (const name of [...runtimes, "memcached", "redis7"] as const) {
    const title = name === "redis7" ? "Redis server" : name;
    versions[title === "memcached" ? "Memcached server" : title] =
      (await tool(name)).version;
  }
  const memory = Math.round(totalmem() / 2 ** 30);
  return {
    quick,
    machine: `${cpus().length} cores of ${cpus()[0].model.trim()}, ` +
      `${memory} GiB, ${type()} ${arch()}`,
    versions: { ...versions, ...peerVersions() },
    rows,
  };
}
