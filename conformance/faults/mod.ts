/**
 * A TCP relay that misbehaves on request, and the cases that a networked
 * engine must pass behind it.
 *
 * @module
 */
import type { Case } from "../types.ts";
import { ATOMICS } from "./atomics.ts";
import { OUTAGES } from "./outages.ts";
import { REPLIES } from "./replies.ts";
import { toCases } from "./scene.ts";
import type { FaultSubject } from "./types.ts";

export type { Case };
export { startRelay } from "./relay.ts";
export { type RelayService, remoteRelay, serveRelays } from "./remote.ts";
export type * from "./types.ts";

/**
 * The fault cases for one engine. Each has a relay and a namespace of its own,
 * so they can run at the same time.
 *
 * @example
 * ```ts
 * import { faultCases } from "@tundralibs/cacher-conformance/faults";
 * import { MemCacher } from "@tundralibs/cacher/engines";
 *
 * const cases = faultCases({
 *   server: { host: "localhost", port: 11211 },
 *   create: (name, options, { host, port }) =>
 *     new MemCacher(name, { ...options, host, port }),
 * });
 * await Promise.all(cases.map((one) => one.run()));
 * ```
 */
export function faultCases(subject: FaultSubject): Case[] {
  const atomics = subject.atomic ? ATOMICS : {};
  return toCases(subject, { ...REPLIES, ...OUTAGES, ...atomics });
}
