import { CacheError } from "./errors.ts";

/** Runs `work` with a signal that aborts after `ms`, its reason a timeout of `what`. */
export async function withDeadline<T>(
  what: string,
  ms: number,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  const timer = setTimeout(() => {
    const message =
      `${what} did not finish within ${ms} ms: check the server, or allow longer`;
    controller.abort(new CacheError("TIMEOUT", message));
  }, ms);
  try {
    return await work(controller.signal);
  } finally {
    clearTimeout(timer);
  }
}

/** Starts `step` unless `signal` has aborted, and stops waiting for it when it does. */
export function unlessAborted<T>(
  signal: AbortSignal,
  step: () => Promise<T>,
): Promise<T> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const abort = (): void => reject(signal.reason);
    signal.addEventListener("abort", abort);
    step().then(resolve, reject)
      .finally(() => signal.removeEventListener("abort", abort));
  });
}
