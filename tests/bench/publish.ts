/** Writes results into `docs/benchmarks.md`, between its `<!-- name -->` marks. */

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { run } from "../harness/process.ts";
import { ROOT, tool } from "../harness/tools.ts";
import { readJson } from "../harness/workspace.ts";
import { chart } from "./chart.ts";
import { figure, latency, outcome, times } from "./format.ts";
import type { RowResult } from "./measure.ts";
import type { Report } from "./report.ts";
import { ROWS } from "./rows/mod.ts";

const PAGE = join(ROOT, "docs/benchmarks.md");
const CHART = join(ROOT, "docs/benchmarks.svg");
const PICTURE = "![The headline rows on Node 24, as bars](benchmarks.svg)";

const RUNTIMES = {
  node24: "Node 24",
  node22: "Node 22",
  deno: "Deno",
  bun: "Bun",
};

/** One report from several, in which a later result of a row replaces an earlier one. */
function merge(files: string[]): Report {
  const reports: Report[] = files.map((file) => readJson(file));
  const [{ machine }] = reports;
  reports.forEach((report, i) => {
    if (!report.comparable) {
      throw new Error(
        `${
          files[i]
        } is from a run with --quick or --against: run it again without`,
      );
    }
    if (report.machine !== machine) {
      throw new Error(
        `${files[i]} and ${files[0]} are from different machines`,
      );
    }
  });
  const latest = new Map(
    reports.flatMap(({ rows }) => rows).map((
      row,
    ) => [`${row.name} ${row.runtime}`, row]),
  );
  return {
    comparable: true,
    machine,
    versions: Object.assign({}, ...reports.map(({ versions }) => versions)),
    rows: ROWS.flatMap(({ name }) =>
      [...latest.values()].filter((row) => row.name === name)
    ),
  };
}

function markdown(lines: string[][]): string {
  return lines.map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

const HEADINGS = [
  "Row",
  "Ours",
  "p50 / p99 µs",
  "Best rival or floor",
  "Its figure",
  "Its p50 / p99 µs",
  "Ratio",
  "Target",
];

/** A line for each target of each row. */
function table(rows: RowResult[]): string {
  const lines = rows.flatMap(({ name, unit, scores, verdicts }) => {
    const show = (value: number) =>
      unit === "calls/s" ? figure(value) : `${figure(value)} ${unit}`;
    const ours = [name, show(scores[0].value), latency(scores[0])];
    return verdicts.map((verdict, i) => {
      const rival = scores.find(({ name }) => name === verdict.best);
      const theirs = rival
        ? [
          rival.name,
          show(rival.value),
          latency(rival),
          times(verdict.reached!),
        ]
        : ["", "", "", ""];
      const target = outcome(verdict).replace("MISSED", "**missed**");
      return [...i === 0 ? ours : ["", "", ""], ...theirs, target];
    });
  });
  const rule = ["-", "-:", "-:", "-", "-:", "-:", "-:", "-"];
  return markdown([HEADINGS, rule, ...lines]);
}

function tables(groups: Map<string, RowResult[]>): string {
  return [...groups].map(([title, rows]) => `### ${title}\n\n${table(rows)}`)
    .join("\n\n");
}

/** The rows that miss a target, furthest from it first. */
function misses(rows: RowResult[]): string {
  const found = rows.flatMap((
    { name, runtime, scores: [ours], unit, verdicts },
  ) =>
    verdicts.filter(({ met }) => met === false).map((
      { best, reached, ratio, atMost },
    ) => ({
      share: best ? reached! / ratio! : atMost! / ours.value,
      cells: best
        ? [name, runtime, `${times(reached!)} ${best}`, times(ratio!)]
        : [name, runtime, `${figure(ours.value)} ${unit}`, `at most ${atMost}`],
    }))
  ).sort((a, b) => a.share - b.share);
  if (found.length === 0) return "Every row meets its targets.";
  return markdown([
    ["Row", "Runtime", "Result", "Target"],
    ["-", "-", "-", "-"],
    ...found.map(({ cells }) => cells),
  ]);
}

/** Gives the names of the rows for which `files` hold no result. */
export async function publish(files: string[]): Promise<string[]> {
  const { machine, versions, rows } = merge(files);
  const headline = Map.groupBy(
    rows.filter((row) => row.headline),
    ({ runtime }) => RUNTIMES[runtime as keyof typeof RUNTIMES],
  );
  const others = rows.filter(({ headline, runtime }) =>
    !headline && ["node24", "workerd"].includes(runtime)
  );
  const sections = {
    headline: `${PICTURE}\n\n${tables(headline)}`,
    misses: misses(rows),
    others: tables(Map.groupBy(others, ({ name }) => name.split(" ")[0])),
    machine: `${machine}.\n\n${
      Object.entries(versions).map((pair) => `\`${pair.join(" ")}\``).join(", ")
    }.`,
  };
  let page = readFileSync(PAGE, "utf8");
  for (const [name, content] of Object.entries(sections)) {
    const between = new RegExp(
      `(?<=<!-- ${name} -->)[^]*(?=<!-- end of ${name} -->)`,
    );
    if (!between.test(page)) {
      throw new Error(`${PAGE} has lost its "${name}" marks`);
    }
    page = page.replace(between, () => `\n\n${content}\n\n`);
  }
  writeFileSync(PAGE, page);
  writeFileSync(CHART, chart(headline.get(RUNTIMES.node24) ?? []));
  await run([(await tool("deno")).path, "fmt", PAGE, CHART], { cwd: ROOT });
  return ROWS.map(({ name }) => name).filter((name) =>
    !rows.some((row) => row.name === name)
  );
}
