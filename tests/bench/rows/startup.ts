/** What importing a package adds to Node's start. Ours is installed from its packed tarballs. */

import { dirname } from "node:path";
import { run } from "../../harness/process.ts";
import { npmInstall, tool } from "../../harness/tools.ts";
import { newProject, pack } from "../../install/project.ts";
import type { Contestant, Row } from "../row.ts";
import { installPeers } from "../stage.ts";

async function installOurs(): Promise<string> {
  const project = newProject();
  await npmInstall(project, ...await pack());
  return project;
}

/** Each round is a new process, which imports `name` and then evaluates `make`. */
function importing(
  name: string,
  make: string,
  install: () => Promise<string>,
): Contestant {
  const script = `const start = performance.now();
    const imported = await import(${JSON.stringify(name)});
    ${make};
    console.log(performance.now() - start);`;
  return {
    name,
    async start() {
      const [{ path }, cwd] = await Promise.all([tool("node24"), install()]);
      const command = [path, "--input-type=module", "--eval", script];
      return {
        round: async () => ({ value: Number(await run(command, { cwd })) }),
        stop: () => Promise.resolve(),
      };
    },
  };
}

const peers = async () => dirname(await installPeers());

export const rows: Row[] = [{
  name: "import on Node",
  runtime: "node24",
  unit: "ms",
  contestants: [
    importing(
      "@tundralibs/cacher",
      `new imported.MemoryCacher("a");
      new imported.MemCacher("b", { host: "127.0.0.1" })`,
      installOurs,
    ),
    importing("@keyv/memcache", "imported.createKeyv()", peers),
    importing("cache-manager", "imported.createCache()", peers),
  ],
  targets: [{ atMost: 30 }, { against: ["@keyv/memcache", "cache-manager"] }],
}];
