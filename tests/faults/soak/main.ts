/** `deno task soak`. See `tests/faults/README.md`. */

import process from "node:process";
import { parseArgs } from "node:util";
import { startServers, stopAll } from "../servers.ts";
import { endure } from "./endurance.ts";
import { type Figure, heapFigures, timeFigures } from "./figures.ts";

const PARTS = { endurance, time: timeFigures, heap: heapFigures };
const USAGE = `Usage: deno task soak [options]
  --minutes=N   at least N minutes and N million answered calls (default 10)
  --seed=N      picks the calls and faults (default 1)
  --only=A,B    some of ${Object.keys(PARTS).join(", ")}`;

function readArguments() {
  try {
    const { values } = parseArgs({
      options: {
        minutes: { type: "string", default: "10" },
        seed: { type: "string", default: "1" },
        only: { type: "string", default: Object.keys(PARTS).join() },
      },
    });
    const [minutes, seed] = [Number(values.minutes), Number(values.seed)];
    const parts = values.only.toLowerCase().split(",").map((p) => p.trim());
    if (!(minutes > 0)) throw new Error("--minutes must be above 0");
    if (!Number.isInteger(seed)) throw new Error("--seed must be whole");
    const unknown = parts.find((part) => !Object.hasOwn(PARTS, part));
    if (unknown !== undefined) throw new Error(`There is no part "${unknown}"`);
    return { minutes, seed, parts };
  } catch (error) {
    console.error(`${error.message}\n\n${USAGE}`);
    process.exit(2);
  }
}

async function* endurance(servers): AsyncGenerator<Figure> {
  const goal = { ms: minutes * 60_000, calls: minutes * 1e6, seed };
  const cutShort = () => {
    console.log("FAIL cut short: the figures so far follow");
    goal.calls = goal.ms = 0;
    process.exitCode = 1;
  };
  process.once("SIGINT", cutShort);
  const tally = await endure(servers, goal);
  process.off("SIGINT", cutShort);
  for (const fault of tally.wrong.slice(0, 20)) console.log(fault);
  for (const name of ["minutes", "calls", "failed", "values"]) {
    yield { name, value: tally[name] };
  }
  for (const [name, value] of Object.entries(tally.faults)) {
    yield { name: `faults: ${name}`, value };
  }
  yield { name: "wrong results", value: tally.wrong.length, limit: 0 };
  yield { name: "unsettled calls", value: tally.unsettled, limit: 0 };
  const { heaps } = tally;
  const quarter = Math.ceil(heaps.length / 4);
  // A lease that is still to be removed keeps a whole round alive, so a sample
  // can be high. A leak raises the lowest.
  const early = Math.min(...heaps.slice(0, quarter));
  yield { name: "heap in the first quarter, MiB", value: early };
  const late = Math.min(...heaps.slice(-quarter));
  yield {
    name: "heap in the last quarter, MiB",
    value: late,
    limit: early * 1.2,
  };
}

const { minutes, seed, parts } = readArguments();
const servers = await startServers();
for (const part of parts) {
  for await (const { name, value, limit } of PARTS[part](servers)) {
    const ok = value <= (limit ?? Infinity);
    const shown = (number) => Number(number?.toFixed(2)).toLocaleString("en");
    const bound = limit === undefined ? "" : ` (at most ${shown(limit)})`;
    console.log(`${ok ? "ok  " : "FAIL"} ${name}: ${shown(value)}${bound}`);
    if (!ok) process.exitCode = 1;
  }
}
await stopAll(servers);
