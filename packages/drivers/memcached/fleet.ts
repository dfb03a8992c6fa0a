import { formatAddress } from "@tundralibs/compat/net";
import { perRequest } from "@tundralibs/compat/runtime";
import { Connection } from "./connection.ts";
import {
  type MemcachedOptions,
  readServers,
  type ServerSettings,
} from "./options.ts";
import { Ring } from "./ring.ts";

/** One server of a fleet. */
export interface FleetMember {
  /** `host:port`. */
  readonly address: string;
  /** How to reach it. */
  readonly settings: ServerSettings;
  /** Its connection; on Workers, that of the current request. */
  connection(): Connection;
}

/**
 * One server or several, and which of them holds each key. The keys of a dead
 * server do not move, since they would be stale when it returned.
 */
export class Fleet {
  /** The servers, in the order given. */
  readonly members: readonly FleetMember[];
  readonly #ring?: Ring;

  /**
   * Dials nothing yet.
   *
   * @throws {CodedError} `CONFIG_MISSING` or `CONFIG_INVALID`.
   */
  constructor(options: MemcachedOptions) {
    const servers = readServers(options);
    if (servers.length > 1) this.#ring = new Ring(servers);
    this.members = servers.map((settings) => ({
      address: formatAddress(settings),
      settings,
      connection: perRequest(() => new Connection(settings)),
    }));
  }

  /** The index of the member that holds the key `prefix + key`. */
  locate(prefix: string, key: string): number {
    return this.#ring ? this.#ring.locate(prefix + key) : 0;
  }

  /** Closes every connection. A later command redials. */
  close(): void {
    for (const member of this.members) member.connection().close();
  }
}
