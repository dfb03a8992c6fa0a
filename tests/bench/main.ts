/** `deno task bench`. */

import { mkdirSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { parseArgs } from "node:util";
import { type Runtime, RUNTIMES } from "../harness/runtimes.ts";
import { TOOLS } from "../harness/tools.ts";
import { writeJson } from "../harness/workspace.ts";
import { describeRow } from "./format.ts";
import { measure, type Pace, type RowResult } from "./measure.ts";
import { summarize } from "./profile.ts";
import { publish } from "./publish.ts";
import { report } from "./report.ts";
import type { Row } from "./row.ts";
import { ROWS } from "./rows/mod.ts";
import { Servers } from "./servers.ts";

const USAGE = `deno task bench [FILTER...] [OPTIONS]

A row runs if its name has every word of some FILTER: "memcached get 64".

  --headline         Only the headline rows, on Node unless --runtime is given
  --runtime=A,B      Of ${RUNTIMES.join(", ")}. Default: node24, and with no
                     FILTER the headline rows on deno and bun as well
  --against=A,B      Only the other contestants with these names
  --quick            One short round: shows that rows work, not how fast
  --longer=N         Rounds N times as long, for steadier figures
  --json=FILE        Also write the results there
  --list             Print the names of the rows
  --profile          Profile our contestant in one row, on Node
  --publish FILE...  Rewrite docs/benchmarks.md from JSON results`;

const HEADLINE: Pace = { warmMs: 1000, roundMs: 150, rounds: 15 };
const OTHERS: Pace = { warmMs: 1000, roundMs: 120, rounds: 9 };
const QUICK: Pace = { warmMs: 60, roundMs: 60, rounds: 1 };
const PROFILE: Pace = { warmMs: 1000, roundMs: 3000, rounds: 1 };

function refuse(message: string): never {
  console.error(`${message}\n\n${USAGE}`);
  process.exit(2);
}

function readArguments() {
  const [flag, text] = [{ type: "boolean" }, { type: "string" }] as const;
  try {
    return parseArgs({
      allowPositionals: true,
      options: {
        headline: flag,
        runtime: text,
        against: text,
        quick: flag,
        longer: text,
        json: text,
        list: flag,
        profile: flag,
        publish: flag,
        help: flag,
      },
    });
  } catch (error) {
    refuse((error as Error).message);
  }
}

const { values: options, positionals } = readArguments();

const split = (text: string, separator: RegExp) =>
  text.toLowerCase().trim().split(separator);
const words = (text: string) => split(text, /,?\s+/);
const list = (text: string) => split(text, /\s*,\s*/);

function selectRows(): Row[] {
  const against = options.against && list(options.against);
  const matches = (name: string) => (filter: string) =>
    words(filter).every((word) => words(name).includes(word));
  const rows = ROWS
    .filter(({ headline }) => headline || !options.headline)
    .filter(({ name }) => !positionals[0] || positionals.some(matches(name)));
  if (rows.length === 0) refuse("No row matches: see --list");
  return rows.map((row) => ({
    ...row,
    contestants: row.contestants.filter(({ name }, i) =>
      i === 0 || !against || against.includes(name.toLowerCase())
    ),
  }));
}

function plan(rows: Row[]): [Row, Runtime][] {
  const whole = !options.runtime && !options.headline && !positionals[0];
  const runtimes = list(
    options.runtime ?? (whole ? "node24,deno,bun" : "node24"),
  ) as Runtime[];
  const unknown = runtimes.find((runtime) => !RUNTIMES.includes(runtime));
  if (unknown !== undefined) refuse(`There is no runtime "${unknown}"`);
  return runtimes.flatMap((runtime, i) =>
    rows.filter((row) => i === 0 || (whole ? row.headline : !row.runtime))
      .map((row): [Row, Runtime] => [row, runtime])
  );
}

async function run(rows: Row[]): Promise<void> {
  const longer = Number(options.longer ?? 1);
  if (!(longer > 0 && longer <= 100)) refuse("--longer must be up to 100");
  await using servers = new Servers();
  const results: RowResult[] = [];
  const failed: string[] = [];
  for (const [row, runtime] of plan(rows)) {
    const { warmMs, roundMs, rounds } = options.quick
      ? QUICK
      : row.headline && runtime === "node24"
      ? HEADLINE
      : OTHERS;
    const scale = longer * (row.longer ?? 1);
    const pace = { warmMs: warmMs * scale, roundMs: roundMs * scale, rounds };
    try {
      results.push(await measure(row, { runtime, servers: servers.get }, pace));
      console.log(`${describeRow(results.at(-1)!)}\n`);
    } catch (error) {
      failed.push(`FAILED ${row.name} [${runtime}]`);
      console.log(`${failed.at(-1)}\n${(error as Error).message}\n`);
    }
  }
  if (options.json) {
    writeJson(
      options.json,
      await report(results, !options.quick && !options.against),
    );
  }
  const missed = results
    .filter(({ verdicts }) => verdicts.some(({ met }) => met === false))
    .map(({ name, runtime }) => `MISSED ${name} [${runtime}]`);
  const seconds = Math.round(performance.now() / 1000);
  const total =
    `${results.length} rows in ${seconds} s: ${missed.length} missed a target, ${failed.length} failed`;
  console.log([...missed, ...failed, total].join("\n"));
  process.exitCode = failed.length ? 1 : 0;
}

async function profile(rows: Row[]): Promise<void> {
  const [filter = ""] = positionals;
  const row = rows.length === 1
    ? rows[0]
    : rows.find(({ name }) => String(words(name)) === String(words(filter)));
  if (!row) {
    const names = rows.map(({ name }) => `  ${name}`).join("\n");
    refuse(`--profile takes one row, but these match:\n${names}`);
  }
  mkdirSync(join(TOOLS, "profiles"), { recursive: true });
  const name = row.name.replace(/\W+/g, "-");
  const file = join(TOOLS, "profiles", `${name}.cpuprofile`);
  await using servers = new Servers();
  const result = await measure(
    { ...row, contestants: row.contestants.slice(0, 1) },
    { runtime: "node24", servers: servers.get, profile: file },
    PROFILE,
  );
  console.log(`${describeRow(result)}\n\n${summarize(file)}\n\n${file}`);
}

async function publishAll(files: string[]): Promise<void> {
  if (files.length === 0) refuse("--publish needs the files that --json wrote");
  const absent = await publish(files).catch((error) => refuse(error.message));
  for (const name of absent) console.log(`No result for: ${name}`);
}

if (options.help) console.log(USAGE);
else if (options.publish) await publishAll(positionals);
else if (options.list) selectRows().forEach(({ name }) => console.log(name));
else if (options.profile) await profile(selectRows());
else await run(selectRows());
