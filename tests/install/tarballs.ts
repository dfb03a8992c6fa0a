import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { run } from "../harness/process.ts";
import { RUNTIMES } from "../harness/runtimes.ts";
import { npmInstall, tool } from "../harness/tools.ts";
import { members, readJson, writeJson } from "../harness/workspace.ts";
import {
  checkApp,
  checkTypes,
  newProject,
  pack,
  runIn,
  writeImportsOf,
} from "./project.ts";

const project = newProject();

await npmInstall(project, ...await pack());
writeImportsOf(project, members());

for (const runtime of RUNTIMES) {
  test(`the tarballs cache on every engine from ${runtime}`, () =>
    checkApp(project, runtime));

  test(`every export of the tarballs loads on ${runtime}`, async () => {
    await runIn(project, runtime, [
      ...runtime === "deno" ? ["run", "--allow-env"] : [],
      "exports.ts",
    ]);
  });
}

for (const runtime of ["node22", "node24"]) {
  test(`require() works on ${runtime}`, () =>
    checkApp(project, runtime, { app: "app.cjs" }));
}

test("the tarballs pass tsc --strict", () => checkTypes(project, members()));

test("every sibling comes from its tarball, not from a registry", () => {
  const installed = Object.entries(
    readJson(project, "package-lock.json").packages,
  )
    .filter(([path]) => /@tundralibs\/[^/]+$/.test(path));
  assert.equal(installed.length, members().length);
  for (const [, { resolved }] of installed) assert.match(resolved, /^file:/);
});

for (const { name } of members().filter(({ exports }) => exports["./cli"])) {
  const command = name.split("/")[1];

  test(`the tarballs install the ${command} command`, async () => {
    const PATH = dirname((await tool("node24")).path);
    const help = await run([
      join(project, "node_modules/.bin", command),
      "--help",
    ], { env: { PATH }, timeoutMs: 30_000 });
    assert.match(help, new RegExp(command));
  });
}

test("bun install takes the tarballs, given overrides", async () => {
  const app = newProject();
  const overrides = readJson(project, "package.json").dependencies;
  writeJson(join(app, "package.json"), {
    type: "module",
    dependencies: overrides,
    overrides,
  });
  await runIn(app, "bun", ["install"]);
  await checkApp(app, "bun");
});
