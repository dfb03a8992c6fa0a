import { Deadlines } from "@tundralibs/compat/runtime";
import { Budget, outcomeUnknown, timedOut } from "@tundralibs/drivers";
import { type CacherEngineError, isOutage } from "./errors.ts";
import { type Hold, Holds, type Sharing } from "./holds.ts";
import type { Awaitable, Backend } from "./store.ts";
import { Turn } from "./turn.ts";

/** What a {@linkcode Sequencer} works for. */
export interface Supervisor {
  /** The cache, for messages. */
  readonly label: string;
  readonly kind: Backend["kind"];
  readonly timeoutMs: number;
  /** Reports a failure, and gives it as users see it. */
  failed(error: unknown, key?: string): CacherEngineError;
  /** Told when a write has ended, however it did, before the next call starts. */
  changed(keys: readonly string[] | "all"): void;
}

/** How a call takes its turn. */
export interface CallRules {
  /** Whether it is a caller's write. */
  writes?: boolean;
  /** The size of the value that it carries. */
  bytes?: number;
  /** Lets calls of one kind on one key run together. */
  sharing?: Sharing;
  /** Whether it is one store call, made at once. */
  single?: boolean;
  /** Whether its deadline starts only with its turn. */
  patient?: boolean;
  /** Whether its work is left to the deadlines of the store's own steps. */
  paged?: boolean;
}

/** The rules of a call that only reads. */
export const READ: CallRules = { single: true, sharing: "read" };

type Work<T> = (turn: Turn) => Awaitable<T>;

/**
 * Makes the calls on each key take effect in call order, ends each by its
 * deadline, and reports its failure.
 *
 * A call that is one step on a pipelined store needs none of this unless its
 * key is held, and goes straight through.
 */
export class Sequencer {
  readonly #supervisor: Supervisor;
  readonly #kind: Backend["kind"];
  readonly #deadlines: Deadlines;
  readonly #holds = new Holds();
  readonly #budget = new Budget();
  /** Starts the barrier that waits for the calls in flight. */
  #whenIdle?: () => void;

  constructor(supervisor: Supervisor) {
    this.#supervisor = supervisor;
    this.#kind = supervisor.kind;
    this.#deadlines = new Deadlines(supervisor.timeoutMs);
  }

  /** Whether any call is under way. */
  get busy(): boolean {
    return this.#deadlines.busy;
  }

  /**
   * Runs a call that is one step, and passes the result to `finish`, with the
   * time for {@linkcode Sequencer.follow}. `recover` takes the step's failure.
   */
  step<R, T>(
    keys: string | readonly string[],
    rules: CallRules,
    start: () => Awaitable<R>,
    finish: (result: R, since: number) => Awaitable<T>,
    recover: (error: CacherEngineError) => Awaitable<T> = rethrow,
  ): Promise<T> {
    const holds = this.#holds;
    const free = typeof keys === "string"
      ? holds.isFree(keys)
      : keys.every((key) => holds.isFree(key));
    if (!free || this.#kind === "plain") {
      const since = this.#deadlines.now;
      return this.hold([keys].flat(), rules, start)
        .then((result) => finish(result, since), recover);
    }
    const result = start();
    if (!(result instanceof Promise)) {
      return Promise.resolve(finish(result, this.#deadlines.now));
    }
    const since = this.#enter();
    return result.then((result) => {
      if (rules.writes) this.#supervisor.changed(listed(keys));
      try {
        return finish(result, since);
      } finally {
        this.#leave();
      }
    }, (error) => {
      if (rules.writes) this.#supervisor.changed(listed(keys));
      this.#leave();
      return recover(this.#failed(error, listed(keys)));
    });
  }

  /** Runs the rest of a call that began at `since`, and holds no key. */
  follow<T>(since: number, work: Work<T>): Promise<T> {
    return this.#run([], {}, work, since);
  }

  /** Runs `work` after the earlier calls on `keys`, and before the later ones. */
  hold<T>(
    keys: readonly string[] | "all",
    rules: CallRules,
    work: Work<T>,
  ): Promise<T> {
    try {
      this.#budget.take(weigh(keys, rules));
    } catch (error) {
      return Promise.reject(this.#failed(error, keys));
    }
    const hold = this.#holds.take(keys, rules.sharing);
    return this.#run(keys, rules, work, this.#deadlines.now, hold);
  }

  /** Stops the timer, if nothing needs it. */
  rest(): void {
    this.#deadlines.rest();
  }

  #run<T>(
    keys: readonly string[] | "all",
    rules: CallRules,
    work: Work<T>,
    since: number,
    hold?: Hold,
  ): Promise<T> {
    const deadlines = this.#deadlines;
    const timed = this.#kind !== "local";
    return new Promise((resolve, reject) => {
      let state: "waiting" | "working" | "ended" = "waiting";
      let holding = hold;
      const release = (outage?: Error): void => {
        const held = holding;
        holding = undefined;
        if (!held) return;
        this.#budget.release(weigh(keys, rules));
        this.#holds.leave(held, outage);
      };
      const end = (result?: T, error?: CacherEngineError): void => {
        const worked = state === "working";
        state = "ended";
        deadlines.remove(turn);
        if (rules.writes) this.#supervisor.changed(keys);
        if (error) reject(error);
        else resolve(result!);
        // One that gives up while waiting keeps its place until its turn.
        if (!worked) return;
        this.#leave();
        release(error && isOutage(error) ? error : undefined);
      };
      const fail = (error: unknown): void => {
        if (state !== "ended") end(undefined, this.#failed(error, keys));
      };
      const turn = new Turn(since, hold, () => {
        const error = timedOut(this.#supervisor.label, deadlines.timeoutMs);
        turn.error = error;
        fail(turn.writing ? outcomeUnknown(error) : error);
      });
      const begin = (): void => {
        if (state === "ended") return release(hold?.outage);
        state = "working";
        const now = this.#enter();
        if (rules.patient) {
          if (hold?.outage && keys !== "all") return fail(notSent(hold.outage));
          turn.since = now;
          if (timed) deadlines.add(turn);
        }
        if (rules.paged && this.#kind !== "plain") deadlines.remove(turn);
        turn.writing = Boolean(rules.single && rules.writes);
        new Promise<T>((resolve) => resolve(work(turn))).then((result) => {
          if (state !== "ended") end(result);
        }, fail);
        if (rules.single && this.#kind !== "plain") release();
      };

      if (timed && !rules.patient) deadlines.add(turn);
      if (!hold) return begin();
      this.#holds.enter(hold, () => {
        if (keys !== "all" || deadlines.calls === 0) begin();
        else this.#whenIdle = begin;
      });
    });
  }

  #enter(): number {
    if (this.#kind !== "local") return this.#deadlines.enter();
    // No timer: it would throw at the global scope of a Worker.
    this.#deadlines.calls++;
    return 0;
  }

  #leave(): void {
    if (--this.#deadlines.calls > 0 || !this.#whenIdle) return;
    const begin = this.#whenIdle;
    this.#whenIdle = undefined;
    begin();
  }

  #failed(error: unknown, keys: readonly string[] | "all"): CacherEngineError {
    const key = keys !== "all" && keys.length === 1 ? keys[0] : undefined;
    return this.#supervisor.failed(error, key);
  }
}

function listed(keys: string | readonly string[]): readonly string[] {
  return typeof keys === "string" ? [keys] : keys;
}

/** The memory that a waiting call holds. */
function weigh(keys: readonly string[] | "all", rules: CallRules): number {
  let bytes = rules.bytes ?? 0;
  for (const key of keys === "all" ? [] : keys) bytes += key.length;
  return bytes;
}

function rethrow(error: Error): never {
  throw error;
}

/** The outage that left an earlier write in doubt, without the doubt. */
function notSent(outage: Error): unknown {
  const { code, cause } = outage as CacherEngineError;
  return code === "OUTCOME_UNKNOWN" ? cause : outage;
}
