// Memcached as a fleet, behind a login, and behind a proxy.

import { MemCacher } from "@tundralibs/cacher/engines";
import {
  startAll,
  startMemcached,
  startTwemproxy,
} from "../harness/servers.ts";
import { at, group, memcached } from "./subjects.ts";

const auth = { username: "user", password: "secret" };

export const servers = { guarded: { kind: "memcached", auth } };
export const concurrency = 128;

export default async ({ servers: { guarded } }) => {
  const fleet = await startAll([
    startMemcached(),
    startMemcached(),
    startMemcached(),
  ]);
  const proxy = await startTwemproxy(fleet);
  return [
    group(
      "MEMCACHED",
      "on three servers",
      memcached(MemCacher, { servers: fleet.map(at) }),
    ),
    group(
      "MEMCACHED",
      "with a login",
      memcached(MemCacher, { ...at(guarded), ...auth }),
    ),
    group(
      "MEMCACHED",
      "behind twemproxy",
      memcached(MemCacher, at(proxy), ["conditional", "counters"]),
    ),
  ];
};
