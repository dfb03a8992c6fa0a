import { cpSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { run, temporaryFolder } from "../harness/process.ts";
import { npmPackage, ROOT } from "../harness/tools.ts";
import { resolution, writeJson } from "../harness/workspace.ts";
import { pack, runIn } from "../install/project.ts";

test("the packed stores pass tsc --strict against the frameworks' own types", async () => {
  // The frameworks are in the folder above the project, where tsc also looks.
  const above = temporaryFolder();
  const project = join(above, "app");
  symlinkSync((await resolution()).nodeModules, join(above, "node_modules"));
  cpSync(join(ROOT, "tests/adapters/fixtures"), project, { recursive: true });
  writeJson(join(project, "package.json"), { type: "module" });
  for (const tarball of await pack()) {
    const [, name] = /tundralibs-([a-z-]+)-\d[^/]*$/.exec(tarball);
    const folder = join(project, "node_modules/@tundralibs", name);
    mkdirSync(folder, { recursive: true });
    await run(["tar", "-xzf", tarball, "-C", folder, "--strip-components=1"]);
  }
  await runIn(project, "node24", [
    join(await npmPackage("typescript", "7.1.2"), "bin/tsc"),
    ...["--strict", "--noEmit", "--module", "nodenext", "--target", "esnext"],
    ...["--skipLibCheck", "frameworks.ts"],
  ]);
});
