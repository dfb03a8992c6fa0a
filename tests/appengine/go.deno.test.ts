// Google's Go SDK, from Debian, against the command. Also `deno task test:go`.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { run } from "../harness/process.ts";
import { toPath } from "../harness/runtimes.ts";
import { startMemcached } from "../harness/servers.ts";
import { debianPackage, once, tool, TOOLS } from "../harness/tools.ts";
import { startProxy } from "../proxy/command.ts";

const SOURCE = toPath(new URL("sdk_test.go", import.meta.url));
const source = readFileSync(SOURCE, "utf8");

async function build(folder) {
  const [go, sdk] = await Promise.all([
    tool("go"),
    debianPackage("golang-google-appengine-dev"),
  ]);
  await run([go.path, "test", "-c", "-vet=off", "-o", join(folder, "sdk")], {
    cwd: dirname(SOURCE),
    env: {
      ...go.env,
      GO111MODULE: "off",
      // The SDK's dependencies are unpacked only if the system lacks them.
      GOPATH: `${sdk}/usr/share/gocode:/usr/share/gocode`,
      GOCACHE: join(TOOLS, "go-cache"),
      GOFLAGS: undefined,
    },
  });
}

test("Google's Go SDK passes its tests against the proxy", async () => {
  const digest = createHash("sha256").update(source).digest("hex").slice(0, 12);
  const program = join(await once(`go-sdk-${digest}`, build), "sdk");
  await using memcached = await startMemcached();
  await using proxy = await startProxy({
    UPSTREAM: memcached.address,
    APPENGINE_PORT: "0",
  }, "node24");
  const { hostname, port } = new URL(proxy.appEngineURL);
  assert.equal(hostname, "127.0.0.1");

  const output = await run([program, "-test.v"], {
    env: { API_HOST: "127.0.0.1", API_PORT: port, RUN_WITH_DEVAPPSERVER: "1" },
    timeoutMs: 120_000,
  });
  assert.deepEqual(
    output.match(/(?<=^--- PASS: )\w+/gm),
    source.match(/(?<=^func )Test\w+(?=\(t )/gm),
  );
  const strayed = await fetch(`${proxy.appEngineURL}/stats`);
  await strayed.arrayBuffer();
  assert.equal(strayed.status, 404);
});
