/** Each engine behind two Express servers, the second in another process unless it is memory. */

import { after } from "node:test";
import { startScript } from "../harness/runtimes.ts";
import { serve } from "./app.ts";
import { open, startEngines } from "./engines.ts";

export async function startSites() {
  const sites = Object.entries(await startEngines())
    .map(([engine, url]) => ({ engine, url, cache: open(url) }));
  const shared = sites.filter(({ engine }) => engine !== "memory");
  const child = await startScript(
    "node24",
    new URL("app.ts", import.meta.url),
    {
      args: [JSON.stringify(shared.map(({ cache, url }) => [cache.name, url]))],
    },
  );
  const servers = await Promise.all(sites.map(({ cache }) => serve(cache)));
  after(async () => {
    for (const server of servers) server[Symbol.dispose]();
    await child.stop();
  });
  await child.waitFor(/Serving .*\n/);
  const remote = JSON.parse(/Serving (.*)/.exec(child.stdout)[1]);
  return sites.map((site, i) => ({
    ...site,
    store: servers[i].store,
    here: servers[i].url,
    there: remote[shared.indexOf(site)] ?? servers[i].url,
  }));
}
