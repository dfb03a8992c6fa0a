import { perRequest } from "@tundralibs/compat/runtime";
import {
  openRouter,
  type RedisSettings,
  type Router,
} from "@tundralibs/drivers/redis";
import type { Area, Store } from "../core/store.ts";
import { Keyspace } from "./keyspace.ts";
import { Reads, RedisStore } from "./store.ts";

/** The servers behind a cache and its namespaces, and every connection to them. */
export class Remote {
  readonly settings: RedisSettings;
  readonly router: () => Router;
  readonly #reads: Reads;

  constructor(settings: RedisSettings) {
    this.settings = settings;
    this.router = perRequest(() => openRouter(settings));
    this.#reads = new Reads(settings.maxBytes);
  }

  store(name: string, area: Area): Store {
    const keys = new Keyspace(name, area);
    return new RedisStore(keys, this.router, this.#reads, this.settings);
  }

  async ping(): Promise<void> {
    const masters = await this.router().survey();
    await Promise.all(masters.map(({ connection }) => connection.ping()));
  }

  async close(): Promise<void> {
    await this.router().finish();
  }
}
