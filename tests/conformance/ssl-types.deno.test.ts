import { test } from "node:test";
import { run } from "../harness/process.ts";
import { ROOT, tool } from "../harness/tools.ts";

test("ssl options that break a rule are type errors", async () => {
  const { path } = await tool("deno");
  await run([path, "check", "tests/conformance/ssl-types.ts"], { cwd: ROOT });
});
