/** A job is one test file on one runtime. This finds jobs and runs them. */

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Child, describeExit, temporaryFolder } from "./process.ts";
import { launcher, type Runtime, RUNTIMES, toPath } from "./runtimes.ts";
import type { Result } from "./suite.ts";
import { ROOT } from "./tools.ts";

export const TARGETS = [...RUNTIMES, "workerd"] as const;
export type Target = typeof TARGETS[number];

export type Job = { file: string; target: Target };
export type Outcome = Job & {
  results: Result[];
  output: string;
  seconds: number;
};

// The first ending that matches decides. Jobs start in this order, which puts long ones first.
const CONVENTIONS: [string, readonly Target[]][] = [
  [".deno.test.ts", ["deno"]],
  [".node.test.ts", ["node24"]],
  [".node.suite.ts", ["node24"]],
  [".workerd.suite.ts", ["workerd"]],
  [".suite.ts", TARGETS],
  [".test.ts", RUNTIMES],
];

/** Every file under a folder of the checkout, relative to the checkout. */
export function filesUnder(folder: string): string[] {
  if (!existsSync(join(ROOT, folder))) return [];
  return readdirSync(join(ROOT, folder), { withFileTypes: true }).flatMap(
    (entry) => {
      if (entry.name === "node_modules") return [];
      const path = join(folder, entry.name);
      return entry.isDirectory() ? filesUnder(path) : [path];
    },
  ).sort();
}

export function findJobs(): Job[] {
  const files = ["packages", "conformance", "tests"].flatMap(filesUnder);
  return CONVENTIONS.flatMap((convention) =>
    files
      .filter((file) =>
        CONVENTIONS.find(([ending]) => file.endsWith(ending)) === convention
      )
      .flatMap((file) => convention[1].map((target) => ({ file, target })))
  );
}

function reportFlags(
  runtime: Runtime,
  report: string,
  limitMs: number,
): string[] {
  if (runtime === "deno") return [`--junit-path=${report}`];
  if (runtime === "bun") {
    return [
      "--reporter=junit",
      `--reporter-outfile=${report}`,
      `--timeout=${limitMs}`,
    ];
  }
  return [["spec", "stdout"], ["junit", report]].flatMap((
    [reporter, destination],
  ) => [
    `--test-reporter=${reporter}`,
    `--test-reporter-destination=${destination}`,
  ]);
}

const ENTITIES: Record<string, string> = {
  amp: "&",
  lt: "<",
  gt: ">",
  quot: '"',
  apos: "'",
};

/** JUnit XML is the one report that Deno, Node and Bun all write. Details stay in their output. */
function parseJUnit(xml: string): Result[] {
  const cases = xml.matchAll(
    /<testcase name="([^"]*)"(?:"[^"]*"|[^">])*?(?:\/>|>(.*?)<\/testcase>)/gs,
  );
  return [...cases].map(([, name, body = ""]) => ({
    name: name.replace(
      /&(?:amp;)?(\w+);/g,
      (text, entity) => ENTITIES[entity] ?? text,
    ),
    error: /<(failure|error)\b/.test(body) ? "" : undefined,
    skipped: body.includes("<skipped"),
  }));
}

export async function runJob(job: Job, limitMs: number): Promise<Outcome> {
  const started = performance.now();
  const { target } = job;
  const file = join(ROOT, job.file);
  const isSuite = file.endsWith(".suite.ts");
  const runtime = target === "workerd" ? "node24" : target;
  const folder = temporaryFolder();
  const report = join(folder, "report");
  const { command, env } = await launcher(runtime, isSuite ? "run" : "test");
  const args = isSuite
    ? [toPath(import.meta.resolve("./suite_main.ts")), target, file, report]
    : [...reportFlags(runtime, report, limitMs), file];
  const exit = await new Child([...command, ...args], {
    cwd: ROOT,
    env: { ...env, TMPDIR: folder },
    timeoutMs: limitMs,
  }).exited;

  const text = existsSync(report) ? readFileSync(report, "utf8") : "";
  const results: Result[] = isSuite
    ? JSON.parse(text || "[]")
    : parseJUnit(text);
  if (
    exit.timedOut ||
    exit.code !== 0 && results.every(({ error }) => error === undefined)
  ) {
    results.push({ name: `the process ${describeExit(exit)}`, error: "" });
  } else if (results.length === 0) {
    results.push({ name: "the file ran no tests", error: "" });
  }
  const seconds = (performance.now() - started) / 1000;
  return { ...job, results, output: exit.stdout + exit.stderr, seconds };
}
