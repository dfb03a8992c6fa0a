// Every `ts` block of the docs is type-checked, and run unless it is marked `ts check`.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { findExamples } from "./harness/examples.ts";
import { run } from "./harness/process.ts";
import {
  startAll,
  startMemcached,
  startRedis,
  temporaryFolder,
} from "./harness/servers.ts";
import { ROOT, tool } from "./harness/tools.ts";

const deno = (await tool("deno")).path;
const config = `--config=${join(ROOT, "deno.json")}`;
const folder = temporaryFolder();

// An example keeps its line numbers, in a file named after its place.
const examples = findExamples().map((example) => {
  const file = join(folder, `${example.place.replace(/\W/g, "_")}.ts`);
  const blank = "\n".repeat(Number(example.place.split(":")[1]));
  writeFileSync(file, `${blank}${example.code}\nexport {};\n`);
  return { ...example, file };
});

/** Servers that one example at a time has to itself. */
async function startLane() {
  const servers = await startAll([
    startRedis(),
    startMemcached(),
    startMemcached(),
    startMemcached(),
  ]);
  const [redis, ...memcacheds] = servers;
  const ports = { 6379: redis.port };
  for (const [i, { port }] of memcacheds.entries()) ports[11211 + i] = port;
  const defaults = Object.keys(ports).map((port) => `127.0.0.1:${port}`);

  async function runExample({ file }) {
    await Promise.all([
      redis.command("FLUSHALL"),
      ...memcacheds.map((m) => m.send("flush_all\r\n")),
    ]);
    await run([
      ...[
        deno,
        "run",
        "--no-check",
        config,
        `--preload=${join(ROOT, "tests/harness/redirect.ts")}`,
      ],
      ...[
        "--allow-net=127.0.0.1",
        `--deny-net=${defaults}`,
        "--allow-env",
        "--allow-read",
        "--allow-sys",
        file,
      ],
    ], {
      env: { CACHER_TEST_PORTS: JSON.stringify(ports) },
      timeoutMs: 30_000,
    });
  }
  return { runExample, stop: () => Promise.all(servers.map((s) => s.stop())) };
}

const lanes = await startAll([
  startLane(),
  startLane(),
  startLane(),
  startLane(),
]);
after(() => Promise.all(lanes.map((lane) => lane.stop())));

// Tests run one at a time, so the examples start here, and each test collects a result.
const queues = lanes.map(() => Promise.resolve());
for (
  const [i, example] of examples.filter(({ mark }) => mark !== "check")
    .entries()
) {
  const lane = i % lanes.length;
  const result = queues[lane].then(() => lanes[lane].runExample(example));
  queues[lane] = result.catch(() => {});
  test(`the example at ${example.place} runs`, async () => {
    await result;
    assert.equal(example.mark, "", 'The only mark is "check"');
  });
}

test("every example passes deno check", async () => {
  assert.ok(examples.length > 0);
  await run([
    deno,
    "check",
    "--quiet",
    config,
    ...examples.map(({ file }) => file),
  ]);
});

const start = (url) =>
  run([deno, "task", "start", url], { cwd: ROOT, timeoutMs: 30_000 });

test("npm start works with no server", async () => {
  assert.match(
    await run(["npm", "start"], { cwd: ROOT, timeoutMs: 120_000 }),
    /MEMORY/,
  );
});

test("deno task start uses the server whose URL it is given", async () => {
  await using memcached = await startMemcached();
  await start(memcached.url);
  assert.match(await memcached.send("stats\r\n"), /STAT cmd_set [1-9]/);
  await using redis = await startRedis();
  await start(redis.url);
  assert.match(await redis.command("INFO", "commandstats"), /cmdstat_set:/);
});
