import { perRequest } from "@tundralibs/compat/runtime";
import {
  type AbstractEngine,
  MemCacher,
  NodeCacher,
  RedisCacher,
} from "../engines.ts";
import type { Settings } from "./config.ts";
import { unlessAborted, withDeadline } from "./deadline.ts";
import { CacheError, translate, translating } from "./errors.ts";
import { Gate } from "./gate.ts";
import { Names } from "./names.ts";
import { MAX_WAIT_MS, readTimeout } from "./options.ts";
import type { NamespaceType, RedisStatus } from "./types/config.ts";
import type { NamespaceSummary } from "./types/handle.ts";

const ENGINES = { node: NodeCacher, redis: RedisCacher, memcached: MemCacher };

const same = <T>(result: T): T => result;

/** What is behind a handle: an engine, and the state that decides whether a call reaches it. */
export class Namespace {
  readonly name: string;
  readonly type: NamespaceType;
  readonly settings: Settings;
  readonly names: Names;
  readonly engine: AbstractEngine;
  enabled = true;
  closed = false;
  hits = 0;
  misses = 0;
  readonly #localTTL: () => number;
  /** Only Redis has resets to wait for. */
  readonly #gate?: () => Gate;
  #closing?: Promise<void>;
  #readying = 0;

  constructor(settings: Settings, localTTL: () => number) {
    const { name, type, options } = settings;
    this.name = name;
    this.type = type;
    this.settings = settings;
    this.names = new Names(name);
    this.engine = translating(() => new ENGINES[type](name, options));
    this.#localTTL = localTTL;
    if (type === "redis") this.#gate = perRequest(() => new Gate());
  }

  get status(): RedisStatus {
    if (!(this.engine instanceof RedisCacher)) return "NOT_CONFIGURED";
    if (this.closed) return "DISCONNECTED";
    const status = this.engine.status.toUpperCase() as RedisStatus;
    // The engine is still idle while its client library loads.
    return status === "IDLE" && this.#readying > 0 ? "CONNECTING" : status;
  }

  /** Seconds that a value with no expiry policy lives. */
  get defaultExpiry(): number {
    return this.type === "node" ? this.#localTTL() : 0;
  }

  get caching(): boolean {
    return this.enabled && !this.closed;
  }

  summary(): NamespaceSummary {
    const { name, type, enabled, status, hits, misses } = this;
    return { name, type, enabled, status, hits, misses };
  }

  /** Counts a read as a hit or a miss, and passes its value on. */
  readonly tally = <T>(value: T): T => {
    if (value === undefined) this.misses++;
    else this.hits++;
    return value;
  };

  /** The engine, for a call that only Redis can serve. */
  redis(call: string): RedisCacher {
    if (this.engine instanceof RedisCacher) return this.engine;
    throw new CacheError(
      "NOT_SUPPORTED",
      `${call} needs a Redis namespace, but ${this.name} has the type "${this.type}"`,
    );
  }

  /** The same, for a call that has no meaning while the namespace is disabled. */
  enabledRedis(call: string): RedisCacher {
    const engine = this.redis(call);
    if (this.enabled) return engine;
    throw new CacheError(
      "NAMESPACE_DISABLED",
      `Cannot use ${call} while ${this.name} is disabled: call cacheOn`,
    );
  }

  /** Throws an engine's error as ours. */
  readonly fail = (error: unknown): never => {
    throw translate(error, this.type === "redis");
  };

  /**
   * Every call goes through here. `prepare` checks and copies the arguments at
   * once. The work that it gives, which rejects but never throws, starts when
   * no reset is in its way.
   */
  readonly call = <R, T = R>(
    prepare: () => () => Promise<R>,
    finish: (result: R) => T = same as (result: R) => T,
  ): Promise<T> => {
    try {
      const work = prepare();
      this.checkOpen();
      const gate = this.#gate?.();
      if (!gate) return work().then(finish, this.fail);
      if (gate.enter()) return this.#inside(gate, work, finish);
      return gate.wait(() => this.#inside(gate, work, finish));
    } catch (error) {
      return Promise.reject(translate(error));
    }
  };

  /** Runs `work` after the calls already made, and before later ones. */
  alone<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    return (this.#gate?.().alone(work, signal) ?? work()).catch(this.fail);
  }

  checkOpen(): void {
    if (!this.closed) return;
    throw new CacheError(
      "NAMESPACE_CLOSED",
      `The namespace ${this.name} is closed: call ready() to open it again`,
    );
  }

  /** Opens the namespace if it was closed, and connects by its retry policy. */
  async ready(options?: unknown): Promise<void> {
    const timeoutMs = translating(() => readTimeout("ready", options));
    const { engine } = this;
    this.closed = false;
    if (this.#closing) await this.#closing;
    this.checkOpen();
    const connected = engine instanceof RedisCacher
      ? engine.ready(timeoutMs)
      : withDeadline("ready", timeoutMs ?? MAX_WAIT_MS, (signal) =>
        unlessAborted(signal, () =>
          engine.init()));
    this.#readying++;
    await connected.catch(this.fail).finally(() => this.#readying--);
  }

  async close(): Promise<void> {
    if (this.closed) return await this.#closing;
    this.closed = true;
    const closing = this.#closing = this.alone(() => this.engine.finalize());
    await closing.finally(() => {
      if (this.#closing === closing) this.#closing = undefined;
    });
  }

  #inside<R, T>(
    gate: Gate,
    work: () => Promise<R>,
    finish: (result: R) => T,
  ): Promise<T> {
    return work().then((result) => {
      try {
        return finish(result);
      } finally {
        gate.leave();
      }
    }, (error) => {
      gate.leave();
      return this.fail(error);
    });
  }
}
