/** The servers that rows run against. */

import { startAll, startMemcached, startRedis } from "../harness/servers.ts";
import type { Server } from "../harness/server.ts";

// Large enough that nothing is evicted, which a contestant would be blamed for.
const args = ["-m", "2048"];

const KINDS = {
  memcached: () => [startMemcached({ args })],
  memcachedTls: () => [startMemcached({ args, tls: true })],
  memcachedFleet: () => [1, 2, 3].map(() => startMemcached({ args })),
  redis: () => [startRedis()],
  redisTls: () => [startRedis({ tls: true })],
};

export type ServerKind = keyof typeof KINDS;

/** Starts each kind of server once. */
export class Servers {
  readonly #started = new Map<ServerKind, Promise<Server[]>>();

  readonly get = (kind: ServerKind): Promise<Server[]> => {
    if (!this.#started.has(kind)) {
      this.#started.set(kind, startAll<Promise<Server>[]>(KINDS[kind]()));
    }
    return this.#started.get(kind)!;
  };

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.allSettled(
      [...this.#started.values()].map(async (servers) =>
        Promise.all((await servers).map((server) => server.stop()))
      ),
    );
  }
}
