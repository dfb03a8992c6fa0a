/** One real server of each kind, by the name that `ENGINES` uses. */

import { startAll, startMemcached, startRedis } from "../harness/servers.ts";

export async function startServers() {
  const [memcached, redis] = await startAll([
    startMemcached({ args: ["-m", "256"] }),
    startRedis(),
  ]);
  return { memcached, redis };
}

export function stopAll(things) {
  return Promise.all(Object.values(things).map((thing) => thing.stop()));
}
