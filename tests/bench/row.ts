/** What a row of the benchmark is. See `README.md` for how to add one. */

import type { Runtime } from "../harness/runtimes.ts";
import type { Server } from "../harness/server.ts";
import type { ServerKind } from "./servers.ts";

/** One comparison: contestants that do the same work, and how ours should stand among them. */
export type Row = {
  /** Unique, and what the command's filters match. Its first word is its group in the docs. */
  name: string;
  /** Headline rows also run on Deno and Bun, and are in the chart. */
  headline?: boolean;
  /** For a row that has a runtime of its own, whatever `--runtime` says. */
  runtime?: Runtime | "workerd";
  /** Default: `calls/s`. A unit that does not end in `/s` is a cost, so less is better. */
  unit?: string;
  /** Makes its rounds this many times as long, for calls that are slow. */
  longer?: number;
  /** The first is ours, and the subject of every target. */
  contestants: Contestant[];
  targets: Target[];
};

export type Target = {
  /** The names of contestants. Ours is compared with the best of them. */
  against?: string[];
  /** How many times better ours should be. Without it, the ratio is only reported. */
  ratio?: number;
  /** A further aim, which is reported and is no part of the verdict. */
  stretch?: number;
  /** In place of `against`: a limit on our own figure. */
  atMost?: number;
};

export type Contestant = {
  name: string;
  /** Starts its process and makes it ready, with nothing running until `round`. */
  start(context: Context): Promise<Runner>;
};

export type Runner = {
  /** Works for about `ms`. Rejects if any result was wrong. The first round is the warm-up. */
  round(ms: number): Promise<Sample>;
  stop(): Promise<void>;
};

/** A figure in the row's unit, and latencies in microseconds. */
export type Sample = { value: number; p50?: number; p99?: number };

export type Context = {
  runtime: Runtime;
  /** Servers that all rows share. They start on first use and stop when the run ends. */
  servers(kind: ServerKind): Promise<Server[]>;
  /** Where to write a CPU profile of the last round, if one is wanted. */
  profile?: string;
};
