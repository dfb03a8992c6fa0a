import { formatAddress } from "@tundralibs/compat/net";
import { perRequest } from "@tundralibs/compat/runtime";
import { Call } from "./call.ts";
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

  /** Has every server answer a call, which `close` does not wait for. */
  async ping(makeCall: () => Call): Promise<void> {
    await Promise.all(this.members.map(async (member) => {
      const [connection, call] = [member.connection(), makeCall()];
      connection.demand();
      const reply = call.start();
      connection.send(call);
      await reply;
    }));
  }

  /**
   * Waits for the calls already made, then closes each connection that nobody
   * has used since. A later command redials.
   */
  async close(): Promise<void> {
    await Promise.all(this.members.map(async (member) => {
      const connection = member.connection();
      try {
        // Replies come in order, so this one is the last.
        if (connection.busy) await connection.run(new Call("version"));
      } catch {
        // Those calls have been given the same error.
      }
      if (!connection.busy) connection.close();
    }));
  }
}
