import { perRequest, readNumber } from "@tundralibs/compat/runtime";
import type { MemcachedOptions } from "@tundralibs/drivers/memcached";
import { Call, Fleet } from "@tundralibs/drivers/memcached/pipeline";
import { keyPrefix } from "../core/hooks.ts";
import { type Area, type Backend, each, type Store } from "../core/store.ts";
import type { CacherOptions } from "../core/types.ts";
import { escapeSegment, MAX_NAME_BYTES, toSegment } from "./keys.ts";
import { Lane } from "./lane.ts";
import { MetaProbe } from "./meta.ts";
import { MemcachedStore, type Route } from "./store.ts";

/** Settings of `MemCacher`. Give `host` or `servers`. */
export interface MemCacherOptions extends CacherOptions, MemcachedOptions {
  /**
   * Seconds for which reads may trust the version counter, and so miss another
   * instance's `clear()`. Default 0: every batch checks it, at no extra wait.
   */
  versionRefresh?: number;
}

const PROBE_KEY = "__cacher_probe__";

function wirePrefix(name: string, area: Area): string {
  return keyPrefix(toSegment(name, MAX_NAME_BYTES), area);
}

/** A Memcached server, or a fleet of them. */
export class MemcachedBackend implements Backend {
  readonly kind = "pipelined";
  readonly clockStepMs = 1000;
  readonly #fleet: Fleet;
  readonly #probes: MetaProbe[];
  readonly #trustMs: number;

  constructor(options: MemCacherOptions) {
    this.#fleet = new Fleet(options);
    this.#probes = this.#fleet.members.map((member) => new MetaProbe(member));
    const rule = { min: 0, max: 86_400 };
    this.#trustMs = 1000 *
      readNumber("versionRefresh", options.versionRefresh ?? 0, rule);
  }

  store(name: string, area: Area): Store {
    const prefix = wirePrefix(name, area);
    const { members } = this.#fleet;
    // Without the version, so that a key stays on its server across a clear.
    const locate = (key: string): number =>
      members.length > 1 ? this.#fleet.locate(prefix, escapeSegment(key)) : 0;
    const lanes = members.map((member) => {
      const hint = { checkedAt: 0 };
      return perRequest(() =>
        new Lane(member.connection(), prefix, hint, this.#trustMs)
      );
    });
    const route: Route = {
      run: area === "data"
        ? (call) => lanes[locate(call.userKey)]().run(call)
        : (call) =>
          members[locate(call.userKey)].connection().run(call.address(prefix)),
      speaksMeta: (key) => this.#probes[locate(key)].ask(prefix + PROBE_KEY),
      clear: async () => await each(lanes, (lane) => lane().clear()),
    };
    return new MemcachedStore(route);
  }

  async ping(name: string): Promise<void> {
    const key = wirePrefix(name, "data") + PROBE_KEY;
    await each(
      this.#fleet.members,
      async (member) => await member.connection().run(new Call("get", key)),
    );
  }

  close(): void {
    this.#fleet.close();
  }
}
