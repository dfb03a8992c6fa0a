import { Budget } from "@tundralibs/drivers";

/** Work that waits at a {@linkcode Gate}. */
interface Waiter {
  alone: boolean;
  start(): void;
}

/**
 * Lets calls run together and a reset run alone. A reset waits for the calls
 * under way, and whatever comes after it waits in order.
 */
export class Gate {
  readonly #waiting = new Set<Waiter>();
  readonly #budget = new Budget();
  #calls = 0;
  #resetting = false;

  /** Whether anything is under way. */
  get busy(): boolean {
    return this.#calls > 0 || this.#resetting;
  }

  /** Counts a call in, unless it has to wait. It must then `leave`. */
  enter(): boolean {
    if (this.#resetting || this.#waiting.size > 0) return false;
    this.#calls++;
    return true;
  }

  /** Counts a call out. */
  leave(): void {
    if (--this.#calls === 0 && this.#waiting.size > 0) this.#admit();
  }

  /** Counts a call in and starts it, when the resets before it have ended. */
  wait<T>(call: () => Promise<T>): Promise<T> {
    this.#budget.take(0);
    return new Promise((resolve) => {
      this.#waiting.add({ alone: false, start: () => resolve(call()) });
    });
  }

  /** Runs `reset` alone, unless `signal` aborts before its turn. */
  alone<T>(reset: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    return new Promise((resolve, reject) => {
      const finish = (): void => {
        this.#resetting = false;
        this.#admit();
      };
      const waiter = {
        alone: true,
        start: () => resolve(reset().finally(finish)),
      };
      this.#budget.take(0);
      this.#waiting.add(waiter);
      signal?.addEventListener("abort", () => {
        if (!this.#remove(waiter)) return;
        reject(signal.reason);
        this.#admit();
      });
      this.#admit();
    });
  }

  #remove(waiter: Waiter): boolean {
    const waited = this.#waiting.delete(waiter);
    if (waited) this.#budget.release(0);
    return waited;
  }

  #admit(): void {
    for (const waiter of this.#waiting) {
      if (this.#resetting || waiter.alone && this.#calls > 0) return;
      this.#remove(waiter);
      if (waiter.alone) this.#resetting = true;
      else this.#calls++;
      waiter.start();
    }
  }
}
