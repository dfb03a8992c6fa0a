import type { Plan } from "./arguments.ts";
import { fit } from "./codec.ts";
import { type Header, NO_HEADER, pack, type Stored } from "./entry.ts";
import { isTooLarge } from "./errors.ts";
import type { Found } from "./liveness.ts";
import type { Space } from "./space.ts";
import { KEEP } from "./store.ts";
import { claimTags, prolongTags, tagsHold, toToken } from "./tags.ts";
import type { Turn } from "./turn.ts";

/** An encoded value, or the refusal of one that is too large. */
export type Body = Stored | Error;

/**
 * Encodes a value. One that is too large is not refused yet: the write has to
 * take its turn and remove the value that it was meant to replace.
 */
export function toBody(space: Space, value: unknown): Body {
  try {
    return space.encode(value);
  } catch (error) {
    if (isTooLarge(error)) return error as Error;
    throw error;
  }
}

/** The memory that a waiting write holds. */
export function sizeOf(body: Body): number {
  return body instanceof Error ? 0 : body.length;
}

/** The header that gives an entry the lifetime in `plan`, starting now. */
export function lifetimeHeader({ ttlMs, graceMs, window }: Plan): Header {
  if (window) return { window: ttlMs, renewed: Date.now() };
  return graceMs ? { fresh: Date.now() + ttlMs, grace: graceMs } : NO_HEADER;
}

/** Joins a header and a body, or throws `VALUE_TOO_LARGE`. */
export function seal(space: Space, header: Header, body: Body): Stored {
  if (body instanceof Error) throw body;
  return fit(pack(header, body), space.maxBytes);
}

/** The header for a write by `plan`, over the live entry `old` if there is one. */
export async function headerFor(
  space: Space,
  key: string,
  plan: Plan,
  old?: Header,
): Promise<Header> {
  const kept = plan.keepTTL ? old : undefined;
  if (!plan.tags?.length) {
    const tags = plan.tags ? undefined : old?.tags;
    if (tags && !kept) {
      await prolongTags(space, tags, plan.ttlMs + plan.graceMs);
    }
    return { ...kept ?? lifetimeHeader(plan), tags };
  }
  const left = kept ? await space.store.ttl!(key) : plan.ttlMs + plan.graceMs;
  const ttlMs = left === Infinity ? 0 : left ?? 1;
  const tags = await claimTags(space, plan.tags, ttlMs);
  await prolongTags(space, tags, ttlMs);
  return { ...kept ?? lifetimeHeader(plan), tags: tags.map(toToken) };
}

/** Writes an entry only if the key is still as it was `found`, or absent. */
export async function commit(
  space: Space,
  turn: Turn,
  key: string,
  found: Found | undefined,
  body: Body,
  plan: Plan,
): Promise<boolean> {
  const store = space.atomicStore!;
  const old = found?.state === "live" ? found.header : undefined;
  const ttlMs = old && plan.keepTTL ? KEEP : plan.ttlMs + plan.graceMs;
  const header = await headerFor(space, key, plan, old);
  // New tokens would carry what was read past an invalidation of the old ones.
  if (plan.tags && old?.tags && !await tagsHold(space, old.tags, header.tags)) {
    return false;
  }
  try {
    const stored = seal(space, header, body);
    return await turn.write(() =>
      found
        ? store.swap(key, found.revision, stored, ttlMs)
        : store.add(key, stored, ttlMs)
    );
  } catch (error) {
    if (found && isTooLarge(error)) {
      await turn.write(() => store.remove(key, found.revision));
    }
    throw error;
  }
}
