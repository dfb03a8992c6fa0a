import type { Hold, Sharing } from "./holds.ts";
import type { Awaitable } from "./store.ts";
import { Turn } from "./turn.ts";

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

/** What a call does in its turn. */
export type Work<T> = (turn: Turn) => Awaitable<T>;

/** The sequencer's record of one call. */
export class Task extends Turn {
  readonly keys: readonly string[] | "all";
  readonly rules: CallRules;
  readonly work: Work<unknown>;
  state: "waiting" | "working" | "ended" = "waiting";
  /** Whether it has yet to leave its hold. */
  holding = false;
  resolve!: (result: unknown) => void;
  reject!: (error: Error) => void;
  readonly #expired: (task: Task) => void;

  constructor(
    keys: readonly string[] | "all",
    rules: CallRules,
    work: Work<unknown>,
    expired: (task: Task) => void,
  ) {
    super();
    this.keys = keys;
    this.rules = rules;
    this.work = work;
    this.#expired = expired;
  }

  /** The memory that it holds while it waits. */
  get bytes(): number {
    let bytes = this.rules.bytes ?? 0;
    if (this.keys !== "all") {
      for (const key of this.keys) {
        bytes += key.length;
      }
    }
    return bytes;
  }

  /** Gives the caller's promise. Its deadline began at `since`. */
  start<T>(since: number, hold?: Hold): Promise<T> {
    this.since = since;
    this.hold = hold;
    this.holding = hold !== undefined;
    return new Promise((resolve, reject) => {
      this.resolve = resolve as (result: unknown) => void;
      this.reject = reject;
    });
  }

  expire(): void {
    this.#expired(this);
  }
}
