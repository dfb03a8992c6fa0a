import { Deadlines, inBackground } from "@tundralibs/compat/runtime";
import {
  Command,
  Connection,
  type Endpoint,
  type Master,
  type RedisSettings,
  type Router,
  type Server,
} from "@tundralibs/drivers/redis";
import type { Watch } from "../core/store.ts";
import type { Keyspace } from "./keyspace.ts";

const BEAT_MS = 250;
// Short of a second, as Redis may answer a ping just ahead of the news of a
// write that it carried out in the same pass.
const TRUST_MS = 950;

type Changed = (key?: string) => void;

/** Hears from one master of every write to a namespace. */
class Tracker {
  /** Every write before this time has been reported. */
  heardUntil = -Infinity;
  readonly #keys: Keyspace;
  readonly #changed: Changed;
  readonly #deadlines: Deadlines;
  readonly #connection: Connection;
  /** The socket on which tracking is on. */
  #tracking?: Server;
  #cancel?: () => void;
  #closed = false;

  constructor(
    endpoint: Endpoint,
    settings: RedisSettings,
    keys: Keyspace,
    changed: Changed,
  ) {
    this.#keys = keys;
    this.#changed = changed;
    this.#deadlines = new Deadlines(settings.timeoutMs);
    // The beat redials, and must not wait in a queue that keeps the process alive.
    const own = { ...settings, offlineQueue: false, retry: {} };
    this.#connection = new Connection(endpoint, own, this.#deadlines, {
      wanted: () => false,
      opened(): void {},
      lost: () => {
        this.#tracking = undefined;
        this.heardUntil = -Infinity;
        changed();
      },
      push([kind, names]): boolean {
        if (String(kind) !== "invalidate") return false;
        if (!names) changed();
        else for (const name of names as []) changed(keys.decode(name));
        return false;
      },
    });
    void this.#beat();
  }

  close(): void {
    this.#closed = true;
    this.#cancel?.();
    this.#connection.close();
  }

  /** Replies and news share a socket, so a reply proves that none is missing. */
  async #beat(): Promise<void> {
    const sentAt = performance.now();
    const starting = !this.#tracking;
    const prefix = this.#keys.encode("");
    const words = starting
      ? ["CLIENT", "TRACKING", "ON", "BCAST", "PREFIX", prefix]
      : ["PING"];
    const read = (): void => {
      this.#tracking = this.#connection.server;
      if (starting) this.#changed();
      this.heardUntil = sentAt;
    };
    // A failure needs no more than this: trust runs out, and reads go to the server.
    await new Command({ read }, "", words).via(this.#connection).catch(
      () => {},
    );
    this.#deadlines.rest();
    if (this.#closed) return;
    this.#cancel = inBackground(BEAT_MS, () => void this.#beat());
  }
}

/** News of a namespace's writes, by `CLIENT TRACKING` on every master. */
export class Tracking implements Watch {
  readonly #router: Router;
  readonly #track: (endpoint: Endpoint) => Tracker;
  readonly #trackers = new Map<Master, Tracker>();
  #masters?: readonly Master[];
  #closed = false;

  constructor(
    router: Router,
    settings: RedisSettings,
    keys: Keyspace,
    changed: Changed,
  ) {
    this.#router = router;
    this.#track = (endpoint) => new Tracker(endpoint, settings, keys, changed);
    this.#follow(router.masters);
  }

  get trusted(): boolean {
    if (this.#closed) return false;
    // A read from a master that is new here has made the router list it.
    const { masters } = this.#router;
    if (masters !== this.#masters) this.#follow(masters);
    const since = performance.now() - TRUST_MS;
    for (const tracker of this.#trackers.values()) {
      if (tracker.heardUntil < since) return false;
    }
    return masters.length > 0;
  }

  close(): void {
    this.#closed = true;
    this.#follow([]);
  }

  #follow(masters: readonly Master[]): void {
    this.#masters = masters;
    for (const [master, tracker] of this.#trackers) {
      if (masters.includes(master)) continue;
      this.#trackers.delete(master);
      tracker.close();
    }
    for (const master of masters) {
      if (this.#trackers.has(master)) continue;
      this.#trackers.set(master, this.#track(master.endpoint));
    }
  }
}
