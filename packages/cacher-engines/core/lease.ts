import { inBackground } from "@tundralibs/compat/runtime";
import type { Plan } from "./arguments.ts";
import { decode } from "./codec.ts";
import { lifetimeHeader, seal } from "./commit.ts";
import { type Entry, pack, type Stored, unpack } from "./entry.ts";
import { isTooLarge } from "./errors.ts";
import { find, type Found } from "./liveness.ts";
import type { Space } from "./space.ts";
import { after, type Awaitable, recovering, type Versioned } from "./store.ts";
import {
  claimTags,
  prolongTags,
  type Tag,
  TAG_MARGIN_MS,
  toToken,
} from "./tags.ts";
import { newToken } from "./token.ts";
import type { Turn } from "./turn.ts";

/** How to load and store a value: `LoadOptions`, checked. */
export interface LoadPlan extends Plan {
  revalidateMs: number;
  ifErrorMs: number;
  loadTimeoutMs: number;
  waitUntil?: (refresh: Promise<unknown>) => void;
}

/** What the caller's own read has already shown. */
export interface Known {
  absent: boolean;
  tags?: Tag[];
}

/** What came of asking for a lease. */
type Answer = "acquired" | "present" | "busy" | "outage";

/** Whether a load still has the right to replace an entry. */
export function isClaimed({ header, state }: Omit<Found, "revision">): boolean {
  return state !== "dead" && (header.until ?? 0) > Date.now();
}

/** A store may give a snapshot back as its text, which is slow to compare. */
function isSame(read: Stored, written: Stored): boolean {
  return read === written || String(read) === String(written);
}

/**
 * The right to store one load's value. It lives under the key itself, so that
 * whatever invalidates the key destroys it too, and the late value is dropped.
 */
export class Lease {
  readonly token = newToken();
  readonly #space: Space;
  readonly #key: string;
  readonly #plan: LoadPlan;
  #tags: Tag[] = [];
  /** The stale entry that the claim was written into. */
  #stale?: Entry;
  /** Absent if the lease was destroyed as soon as it was made. */
  #revision?: string;
  /** Whether the server may have it. */
  #sent = false;
  #cancelProlonging?: () => void;

  constructor(space: Space, key: string, plan: LoadPlan) {
    this.#space = space;
    this.#key = key;
    this.#plan = plan;
  }

  /**
   * Takes the lease, unless there is a value by now or another load has it. A
   * failure is only an event.
   */
  acquire(known?: Known): Awaitable<Answer> {
    const space = this.#space;
    const take = (turn: Turn): Awaitable<Answer> =>
      after(
        known?.absent ? undefined : find(space, this.#key),
        (found) => this.#take(turn, found, known?.tags),
      );
    return recovering(() => space.order().run([this.#key], {}, take), () => {
      if (this.#sent) this.#abandon();
      return "outage";
    });
  }

  /** Swaps the lease for the value. A failure is only an event. */
  fulfil(body: Stored): Awaitable<unknown> {
    const space = this.#space;
    const store = space.atomicStore!;
    return this.#end((revision) => {
      const lifetime = lifetimeHeader(this.#plan);
      const header = this.#tags.length
        ? { ...lifetime, tags: this.#tags.map(toToken) }
        : lifetime;
      const swap = (): Awaitable<boolean> =>
        store.swap(this.#key, revision, seal(space, header, body), this.#ttlMs);
      return recovering(swap, async (error) => {
        if (isTooLarge(error)) await store.remove(this.#key, revision);
        throw error;
      });
    });
  }

  /** Frees the key. With `keepStale`, the value that was claimed stays. */
  release(keepStale: boolean): Awaitable<unknown> {
    return this.#end((revision) => this.#withdraw(revision, keepStale));
  }

  #withdraw(revision: string, keepStale: boolean): unknown {
    const store = this.#space.atomicStore!;
    const leftMs = keepStale ? this.#staleMs() : 0;
    if (leftMs <= 0) return store.remove(this.#key, revision);
    const { header, body } = this.#stale!;
    const unclaimed = { ...header, claim: undefined, until: undefined };
    return store.swap(this.#key, revision, pack(unclaimed, body), leftMs);
  }

  #abandon(): void {
    const space = this.#space;
    space.leftovers().add(this.#plan.loadTimeoutMs, async () => {
      const found = await space.atomicStore!.peek(this.#key);
      if (!found || unpack(found.stored).header.claim !== this.token) return;
      await this.#withdraw(found.revision, true);
    });
  }

  get #ttlMs(): number {
    return this.#plan.ttlMs + this.#plan.graceMs;
  }

  #staleMs(): number {
    const { fresh = 0, grace = 0 } = this.#stale?.header ?? {};
    return fresh + grace - Date.now();
  }

  #take(turn: Turn, found?: Found, known?: Tag[]): Awaitable<Answer> {
    if (found?.state === "live" && decode(found.body) !== undefined) {
      return "present";
    }
    if (found && isClaimed(found)) return "busy";
    const { tags } = this.#plan;
    if (!tags) return this.#place(turn, found);
    const claiming = known ?? claimTags(this.#space, tags, this.#ttlMs);
    return this.#takeWithTags(turn, found, claiming);
  }

  async #takeWithTags(
    turn: Turn,
    found: Found | undefined,
    tags: Awaitable<Tag[]>,
  ): Promise<Answer> {
    this.#tags = await tags;
    const [answer] = await this.#space.both(
      () => this.#place(turn, found),
      () => prolongTags(this.#space, this.#tags, this.#ttlMs),
    );
    if (answer === "acquired") this.#prolongIfSlow();
    return answer;
  }

  #place(turn: Turn, found?: Found): Awaitable<Answer> {
    const space = this.#space;
    const store = space.atomicStore!;
    const { loadTimeoutMs } = this.#plan;
    const stale = this.#stale = found?.state === "stale" ? found : undefined;
    const tags = [...stale?.header.tags ?? [], ...this.#tags.map(toToken)];
    const stored = pack({
      ...stale?.header,
      tags: tags.length ? tags : undefined,
      claim: this.token,
      until: Date.now() + loadTimeoutMs,
    }, stale?.body ?? "");
    const ttlMs = Math.max(loadTimeoutMs + 1000, this.#staleMs());
    const judge = (placed: boolean, read?: Versioned): Answer => {
      if (read && isSame(read.stored, stored)) this.#revision = read.revision;
      return placed || this.#revision !== undefined ? "acquired" : "busy";
    };
    this.#sent = true;
    turn.beforeLastWrite();
    if (!found) {
      // With no entry even now, the server keeps none, and waiting would not help.
      const adding = space.peekOrAdd(store, this.#key, stored, ttlMs);
      return after(adding, (read) => judge(!read, read));
    }
    const swapping = space.both(
      () => store.swap(this.#key, found.revision, stored, ttlMs),
      () => store.peek(this.#key),
    );
    return after(swapping, ([placed, read]) => judge(placed, read));
  }

  // Most loads end within the tags' margin, and leave no long-lived tag keys.
  #prolongIfSlow(): void {
    if (this.#ttlMs === 0) return;
    const space = this.#space;
    const ttlMs = this.#ttlMs + this.#plan.loadTimeoutMs;
    const tokens = this.#tags.map(toToken);
    this.#cancelProlonging = inBackground(
      TAG_MARGIN_MS / 2,
      () =>
        space.control().hold([], {}, () => prolongTags(space, tokens, ttlMs))
          .catch(reported),
    );
  }

  #end(write: (revision: string) => unknown): Awaitable<unknown> {
    const revision = this.#revision;
    this.#cancelProlonging?.();
    if (revision === undefined) return undefined;
    return recovering(
      () => this.#space.order().run([this.#key], {}, () => write(revision)),
      (error) => isTooLarge(error) || this.#abandon(),
    );
  }
}

/** Drops an error that has already been an event. */
export function reported(): void {}
