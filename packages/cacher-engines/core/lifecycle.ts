import type { CacherEngineError } from "./errors.ts";
import type { Space } from "./space.ts";
import type { Health } from "./types.ts";

const LAST = { patient: true, paged: true };

/** Connects, and proves that every server answers. */
export async function init(space: Space): Promise<void> {
  const ping = (): unknown => space.backend.ping(space.name);
  if (space.kind === "plain") {
    return void await space.control().hold([], {}, ping);
  }
  try {
    // It takes no turn, so that `finalize` need not wait out a stalled handshake.
    await ping();
  } catch (error) {
    throw space.failed(error);
  }
}

/** {@linkcode init}, timed, with its failure as a value. */
export async function health(space: Space): Promise<Health> {
  const start = performance.now();
  const error = await init(space).catch((error: CacherEngineError) => error);
  const latencyMs = performance.now() - start;
  return error
    ? { healthy: false, latencyMs, error }
    : { healthy: true, latencyMs };
}

/** Closes the backend, once every earlier call has ended. */
export async function finalize(space: Space): Promise<void> {
  const [order, control] = [space.order(), space.control()];
  await order.hold("all", LAST, async () => {
    await control.hold("all", LAST, () => {});
    await space.leftovers().close();
    await space.backend.close();
  });
  order.rest();
  control.rest();
}
