import type { RedisCacher } from "../engines.ts";
import type { RedisTransaction, StepOutcome } from "../types.ts";
import { unlessAborted } from "./deadline.ts";
import { CacheError } from "./errors.ts";
import { everyKey } from "./listing.ts";
import { type Marker, toState } from "./marker.ts";
import type { ResetOptions, ResetResult } from "./types/generations.ts";

const KEYS_A_COMMAND = 1000;

function guardLost(): CacheError {
  return new CacheError(
    "GENERATION_GUARD_LOST",
    "The guard does not hold this reset's token: it was never set, has expired, or was taken",
  );
}

/** One call of `resetGeneration`. Whichever step it stops at, the marker tells the truth. */
export class Reset {
  readonly #redis: RedisCacher;
  readonly #plan: Required<ResetOptions>;
  readonly #signal: AbortSignal;
  readonly #endsAt: number;
  /** Whether the guard may be ours. */
  #guarding: boolean;

  /** `signal` aborts at the plan's deadline, which starts now. */
  constructor(
    redis: RedisCacher,
    plan: Required<ResetOptions>,
    signal: AbortSignal,
  ) {
    this.#redis = redis;
    this.#plan = plan;
    this.#signal = signal;
    this.#endsAt = performance.now() + plan.deadlineMs;
    this.#guarding = !plan.acquireGuard;
  }

  async run(): Promise<ResetResult> {
    let deleted: number | undefined;
    try {
      deleted = await this.#resetIfDue();
    } catch (error) {
      // The first failure is the one to report. A guard left behind expires.
      await this.#release().catch(() => {});
      throw error;
    }
    await this.#release();
    const { generation } = this.#plan;
    return {
      ready: true,
      status: "ready",
      generation,
      reset: deleted !== undefined,
      deleted: deleted ?? 0,
    };
  }

  /** Counts the keys deleted, or gives `undefined` if the generation was ready. */
  async #resetIfDue(): Promise<number | undefined> {
    if (await this.#isDone()) return undefined;
    if (this.#plan.acquireGuard) {
      await this.#acquire();
      // The guard's last holder may have done it since the first look.
      if (await this.#isDone()) return undefined;
    }
    const { markerKey, generation } = this.#plan;
    const pending: Marker = {
      generation,
      reset: crypto.randomUUID(),
      status: "pending",
    };
    const deleted = await this.#clear(pending);
    const ready: Marker = { ...pending, status: "ready" };
    const [promoted] = await this.#guarded((steps) =>
      steps.set(markerKey, ready, { ifEqual: pending, expiry: 0 })
    );
    if (promoted.result) return deleted;
    throw new CacheError(
      "GENERATION_UNVERIFIED",
      "Something else changed the marker during the reset: run it again",
    );
  }

  async #isDone(): Promise<boolean> {
    const { force, markerKey, generation } = this.#plan;
    if (force) return false;
    const marker = await unlessAborted(
      this.#signal,
      () => this.#redis.get(markerKey),
    );
    return toState(marker, generation).ready;
  }

  async #acquire(): Promise<void> {
    const { guardKey, guardToken, guardTtlMilliseconds } = this.#plan;
    const expiry = guardTtlMilliseconds / 1000;
    this.#guarding = await unlessAborted(this.#signal, () => {
      // If its reply is lost, the guard may have been set all the same.
      this.#guarding = true;
      return this.#redis.add(guardKey, guardToken, { expiry });
    });
    if (this.#guarding) return;
    throw new CacheError(
      "GENERATION_GUARD_HELD",
      "Another reset holds the guard: try again when it has ended or the guard has expired",
    );
  }

  async #release(): Promise<void> {
    const { releaseGuard, guardKey, guardToken } = this.#plan;
    if (!releaseGuard || !this.#guarding) return;
    // Sent even past the deadline, but then not waited for.
    const releasing = this.#redis.deleteIfEqual(guardKey, guardToken);
    releasing.catch(() => {});
    if (!await unlessAborted(this.#signal, () => releasing)) throw guardLost();
  }

  /** Deletes and marks in one transaction, until a scan finds nothing left. */
  async #clear(pending: Marker): Promise<number> {
    const { markerKey, maxRetries } = this.#plan;
    let keys = await this.#list();
    let deleted = 0;
    for (let round = 0; round <= maxRetries; round++) {
      const [, ...drops] = await this.#guarded((steps) => {
        steps.set(markerKey, pending, { expiry: 0 });
        for (let at = 0; at < keys.length; at += KEYS_A_COMMAND) {
          steps.delete(keys.slice(at, at + KEYS_A_COMMAND));
        }
      });
      for (const { result } of drops) deleted += result as number;
      keys = await this.#list();
      if (keys.length === 0) return deleted;
    }
    throw new CacheError(
      "GENERATION_UNVERIFIED",
      `Others were still writing to the namespace after ${maxRetries} retries, so it stays pending: pause them, or raise maxRetries`,
    );
  }

  /** Every key but the guard and the marker. */
  async #list(): Promise<string[]> {
    const { markerKey, guardKey, scanCount: count, maxKeys } = this.#plan;
    const found = new Set<string>();
    const scan: RedisCacher["scan"] = (page) =>
      unlessAborted(this.#signal, () => this.#redis.scan(page));
    for await (const keys of everyKey({ scan }, { count })) {
      for (const key of keys) {
        if (key !== markerKey && key !== guardKey) found.add(key);
      }
      if (found.size <= maxKeys) continue;
      throw new CacheError(
        "GENERATION_TOO_LARGE",
        `The namespace has more than ${maxKeys} keys: raise maxKeys`,
      );
    }
    return [...found];
  }

  /** Runs a transaction only if the guard is ours at that moment. */
  async #guarded(
    fill: (steps: RedisTransaction) => unknown,
  ): Promise<StepOutcome[]> {
    const { guardKey, guardToken, maxRetries } = this.#plan;
    this.#signal.throwIfAborted();
    const deadlineMs = Math.max(1, this.#endsAt - performance.now());
    const outcomes = await this.#redis.watchTransaction(
      [guardKey],
      async (session) => {
        if (await session.get(guardKey) !== guardToken) throw guardLost();
        const steps = session.multi();
        fill(steps);
        return steps;
      },
      { maxRetries, deadlineMs },
    );
    for (const { error } of outcomes) if (error) throw error;
    return outcomes;
  }
}
