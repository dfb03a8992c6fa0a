import type { AbstractEngine } from "@tundralibs/cacher-engines";
import { entries } from "../scanning.ts";
import { outlasting } from "../ttl.ts";

/** A session as JSON keeps it. */
interface SessionData {
  cookie?: { expires?: string | null; originalMaxAge?: number | null };
}

/** `null` marks an id as destroyed. */
type Kept = SessionData | null;

/** How long a destroyed id refuses even a session that was never stored. */
const DESTROYED_SECONDS = 3600;

function endOf({ cookie }: SessionData): number | undefined {
  return cookie?.expires ? Date.parse(cookie.expires) : undefined;
}

function isLive(kept: Kept | undefined): kept is SessionData {
  return Boolean(kept) && Date.now() < (endOf(kept!) ?? Infinity);
}

/**
 * Whether a renewal is older than the one kept, and not a shorter `maxAge`. A
 * long response dates its cookie when it sends its headers, and touches at its end.
 */
function isOvertaken(renewal: SessionData, kept: SessionData): boolean {
  const [end, keptEnd] = [endOf(renewal), endOf(kept)];
  if (end === undefined || keptEnd === undefined) return false;
  const cut = kept.cookie!.originalMaxAge! - renewal.cookie!.originalMaxAge!;
  // express-session works `originalMaxAge` out from the clock, so it drifts.
  return end < keptEnd && cut < 1000;
}

/** A copy made now, since the request goes on changing the original. */
function snapshot(session: object): SessionData {
  return JSON.parse(JSON.stringify(session));
}

/** Sessions in a cache. Once one is destroyed, no write brings it back. */
export class Sessions {
  readonly #cache: AbstractEngine;
  readonly #expiry: number;
  /** The id under which each object was read or written. It may only replace. */
  readonly #stored = new WeakMap<object, string>();

  /** `expiry` is for sessions whose cookie has none. */
  constructor(cache: AbstractEngine, expiry: number) {
    this.#cache = cache;
    this.#expiry = expiry;
  }

  async get(id: string): Promise<SessionData | null> {
    // Unlike `get`, this never answers from a tier's copy of a destroyed session.
    const kept = (await this.#cache.getWithRevision<Kept>(id))?.value;
    if (!isLive(kept)) return null;
    this.#stored.set(kept, id);
    return kept;
  }

  /** Notes that `session` was made from `data`, and so is as stored as that is. */
  derive(session: object, data: object): void {
    const id = this.#stored.get(data);
    if (id !== undefined) this.#stored.set(session, id);
  }

  async save(id: string, session: object): Promise<void> {
    const data = snapshot(session);
    await this.#write(id, data, (kept) => {
      const isNew = kept !== null && this.#stored.get(session) !== id;
      return isNew || isLive(kept) ? data : undefined;
    });
    this.#stored.set(session, id);
  }

  /** Renews the cookie, and keeps whatever other requests have saved. */
  async touch(id: string, session: object): Promise<void> {
    const renewal = snapshot({ cookie: (session as SessionData).cookie });
    await this.#write(
      id,
      renewal,
      (kept) =>
        isLive(kept) && !isOvertaken(renewal, kept)
          ? { ...kept, ...renewal }
          : undefined,
    );
  }

  destroy(id: string): Promise<void> {
    return this.#cache.set(id, null, { expiry: DESTROYED_SECONDS });
  }

  async all(): Promise<(SessionData & { id: string })[]> {
    const found = [];
    for await (const [id, kept] of entries<Kept>(this.#cache)) {
      if (!isLive(kept)) continue;
      const session = { ...kept, id };
      this.#stored.set(session, id);
      found.push(session);
    }
    return found;
  }

  #write(
    id: string,
    data: SessionData,
    change: (kept: Kept | undefined) => SessionData | undefined,
  ): Promise<unknown> {
    const end = endOf(data);
    const expiry = end === undefined ? this.#expiry : outlasting(end);
    return this.#cache.update<Kept>(id, change, { expiry });
  }
}
