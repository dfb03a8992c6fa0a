import { perRequest } from "@tundralibs/compat/runtime";
import { checkFunction, checkKey, type Plan } from "./arguments.ts";
import { decode } from "./codec.ts";
import { type Body, commit, toBody } from "./commit.ts";
import type { Stored } from "./entry.ts";
import { find, type Found } from "./liveness.ts";
import { openBody } from "./reading.ts";
import { Sequencer, silent } from "./sequencer.ts";
import type { Space } from "./space.ts";
import { RACED, type Turn } from "./turn.ts";
import type { SetOptions } from "./types.ts";
import { planWrite } from "./writing.ts";

type Change = (current: unknown) => unknown;

/** How an attempt ended. The caller's own error is not a failure of the cache. */
type Outcome =
  | { value: unknown }
  | { thrown: unknown }
  | { found?: Found; pending: Promise<unknown> };

// A line of updates moves one round trip at a time, however long it is.
const IN_LINE = { writes: true, patient: true };

/** Read-modify-write that loses nothing, for one namespace. */
export class Updates {
  readonly #space: Space;
  /** Async changes that lost a race take turns, or n of them would take n² tries. */
  readonly #retries: () => Sequencer;

  constructor(space: Space) {
    this.#space = space;
    this.#retries = perRequest(() =>
      new Sequencer(silent({
        label: "The function given to update",
        kind: "plain",
        timeoutMs: space.timeoutMs,
      }))
    );
  }

  /** Stores what `change` makes of the current value, and gives that. */
  run(
    key: string,
    change: Change,
    options?: SetOptions,
  ): Promise<unknown> {
    checkKey(key);
    checkFunction("second argument of update", change);
    this.#space.atomic("update");
    return this.#run(key, change, planWrite(this.#space, options));
  }

  async #run(key: string, change: Change, plan: Plan): Promise<unknown> {
    const attempt = (outer?: Turn): Promise<Outcome | typeof RACED> =>
      this.#attempt(key, change, plan, outer);

    let outcome = await attempt();
    if (outcome === RACED) {
      outcome = await this.#retries().hold(
        [key],
        { patient: true },
        (turn) => turn.retry(() => attempt(turn)),
      );
    }
    if ("value" in outcome) return outcome.value;
    throw (outcome as { thrown: unknown }).thrown;
  }

  /** The key is held throughout a synchronous change, but never across a wait. */
  async #attempt(
    key: string,
    change: Change,
    plan: Plan,
    outer?: Turn,
  ): Promise<Outcome | typeof RACED> {
    const space = this.#space;
    const first = await space.order().hold(
      [key],
      IN_LINE,
      (turn) =>
        turn.retry<Outcome>(async () => {
          const found = await find(space, key);
          let next: unknown;
          try {
            next = change(this.#valueOf(key, found));
          } catch (thrown) {
            return { thrown };
          }
          if (!isThenable(next)) {
            return this.#save(turn, key, found, next, plan);
          }
          const pending = Promise.resolve(next);
          // It is awaited a few ticks from now, too late for an early rejection.
          pending.catch(() => {});
          return { found, pending };
        }),
    );
    if (!("pending" in first)) return first;
    let next: unknown;
    try {
      next = await first.pending;
    } catch (thrown) {
      return { thrown };
    }
    const save = (): Promise<Outcome | typeof RACED> =>
      space.order().hold(
        [key],
        IN_LINE,
        (turn) => this.#save(turn, key, first.found, next, plan),
      );
    return outer ? outer.write(save) : save();
  }

  #valueOf(key: string, found?: Found): unknown {
    if (found?.state === "live") return openBody(this.#space, key, found.body);
  }

  async #save(
    turn: Turn,
    key: string,
    found: Found | undefined,
    next: unknown,
    plan: Plan,
  ): Promise<Outcome | typeof RACED> {
    if (next === undefined) return { value: this.#valueOf(key, found) };
    let body: Body;
    try {
      body = toBody(this.#space, next);
    } catch (thrown) {
      return { thrown };
    }
    return await commit(this.#space, turn, key, found, body, plan)
      ? { value: decode(body as Stored) }
      : RACED;
  }
}

function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as { then?: unknown } | null)?.then === "function";
}
