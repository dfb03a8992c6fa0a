import { builtin, NODE_LIKE } from "./host.ts";

const timers = NODE_LIKE
  ? builtin<typeof import("node:timers")>("node:timers")
  : undefined;
const nextTick = NODE_LIKE
  ? builtin<typeof import("node:process")>("node:process")?.nextTick
  : undefined;

/** Runs `task` once the promise callbacks now due have run. */
export const afterMicrotasks: (task: () => void) => void = nextTick ??
  ((task) => queueMicrotask(task));

/** Runs `task` once the other sockets that are ready have been served. */
export const afterIO: (task: () => void) => void = timers?.setImmediate ??
  afterMicrotasks;

/** A timer that does not keep the process alive. Returns its canceller. */
export function inBackground(ms: number, task: () => void): () => void {
  if (timers) {
    const timer = timers.setTimeout(task, ms).unref();
    return () => timers.clearTimeout(timer);
  }
  const timer = setTimeout(task, ms);
  return () => clearTimeout(timer);
}

/** Waits between half of `ms` and all of it, so that rivals fall out of step. */
export function backOff(ms: number): Promise<void> {
  return new Promise((resolve) =>
    setTimeout(resolve, ms * (1 + Math.random()) / 2)
  );
}
