import {
  checkKey,
  MAX_BATCH,
  type Plan,
  readKeys,
  readList,
  readPlan,
} from "./arguments.ts";
import {
  type Body,
  commit,
  headerFor,
  lifetimeHeader,
  seal,
  sizeOf,
  toBody,
} from "./commit.ts";
import type { Header, Stored } from "./entry.ts";
import { invalid } from "./errors.ts";
import { find, readHead } from "./liveness.ts";
import { areLive } from "./reading.ts";
import type { Space } from "./space.ts";
import { after, type Awaitable, each } from "./store.ts";
import { tagging } from "./tags.ts";
import type { CallRules } from "./task.ts";
import { RACED, type Turn } from "./turn.ts";
import type { SetOptions } from "./types.ts";

type Pair = readonly [key: string, body: Body];

const DELETE: CallRules = { single: true, writes: true };
const nothing = (): void => {};

/** Checks the options of a write, and that the engine can follow them. */
export function planWrite(space: Space, options?: SetOptions): Plan {
  const plan = readPlan(options, space.defaults);
  if (plan.tags?.length) space.atomic("tags");
  if (plan.keepTTL) {
    space.atomic("keepTTL");
    space.require("keepTTL", "ttl");
  }
  return plan;
}

function put(
  space: Space,
  key: string,
  header: Header,
  body: Body,
  ttlMs: number,
): Awaitable<unknown> {
  let stored: Stored;
  try {
    stored = seal(space, header, body);
  } catch (error) {
    // The older value must not go on being read as if it were current.
    return after(space.store.delete(key), () => Promise.reject(error));
  }
  return space.store.set(key, stored, ttlMs);
}

function putAll(
  space: Space,
  pairs: readonly Pair[],
  header: Header,
  ttlMs: number,
): Awaitable<unknown> {
  const { store } = space;
  if (store.setMany && !pairs.some(([, body]) => body instanceof Error)) {
    const entries = pairs.map(([key, body]) =>
      [key, seal(space, header, body)] as const
    );
    return store.setMany(entries, ttlMs);
  }
  return each(pairs, ([key, body]) => put(space, key, header, body, ttlMs));
}

function putKeepingTTL(
  space: Space,
  turn: Turn,
  [key, body]: Pair,
  plan: Plan,
): Promise<unknown> {
  return turn.retry(async () =>
    await commit(space, turn, key, await find(space, key), body, plan) || RACED
  );
}

function write(space: Space, pairs: Pair[], plan: Plan): Awaitable<void> {
  const keys = pairs.map(([key]) => key);
  const bytes = pairs.reduce((sum, [, body]) => sum + sizeOf(body), 0);
  if (!plan.keepTTL && !plan.tags?.length) {
    return space.order().step(
      keys,
      { single: true, writes: true, bytes },
      () => putAll(space, pairs, lifetimeHeader(plan), plan.ttlMs),
      nothing,
    );
  }
  const writing = space.order().run(keys, { writes: true, bytes }, (turn) => {
    const done = plan.keepTTL
      ? each(pairs, (pair) => putKeepingTTL(space, turn, pair, plan))
      : after(headerFor(space, keys[0], plan), (header) => {
        turn.beforeLastWrite();
        return putAll(space, pairs, header, plan.ttlMs);
      });
    return after(done, nothing);
  });
  return tagging(space, plan.tags, writing);
}

/** Writes a value. */
export function set(
  space: Space,
  key: string,
  value: unknown,
  options?: SetOptions,
): Awaitable<void> {
  checkKey(key);
  const plan = planWrite(space, options);
  const body = toBody(space, value);
  if (plan.keepTTL || plan.tags) return write(space, [[key, body]], plan);
  return space.order().step(
    key,
    { single: true, writes: true, bytes: sizeOf(body) },
    () => put(space, key, lifetimeHeader(plan), body, plan.ttlMs),
    nothing,
  );
}

/** Writes values. Bad input is refused before any is written. */
export function setMany(
  space: Space,
  entries: Iterable<readonly [string, unknown]>,
  options?: SetOptions,
): Awaitable<void> {
  const plan = planWrite(space, options);
  const bodies = new Map<string, Body>();
  for (const entry of readList(entries, "entries", MAX_BATCH)) {
    if (!Array.isArray(entry) || entry.length !== 2) {
      throw invalid("Each entry of setMany must be a pair: [key, value]");
    }
    checkKey(entry[0]);
    bodies.set(entry[0], toBody(space, entry[1]));
  }
  return write(space, [...bodies], plan);
}

/** Removes an entry. */
export function remove(space: Space, key: string): Promise<void> {
  checkKey(key);
  return space.order().step(
    key,
    DELETE,
    () => space.store.delete(key),
    nothing,
  );
}

/** Removes entries, and counts those that were values. */
export function deleteMany(
  space: Space,
  list: Iterable<string>,
): Promise<number> {
  const keys = [...new Set(readKeys(list))];
  const { store } = space;
  return space.order().step(
    keys,
    DELETE,
    () =>
      space.both(
        () => each(keys, (key) => readHead(space, key)),
        () =>
          store.deleteMany?.(keys) ?? each(keys, (key) => store.delete(key)),
      ),
    async ([heads, deleted], since) => {
      const live = await areLive(space, heads, since);
      return live.filter((wasLive, i) => wasLive && deleted[i]).length;
    },
  );
}

/** Removes every entry, and counts them if the store can. */
export function clear(space: Space): Promise<number | undefined> {
  const { kind, store } = space;
  return space.order().hold("all", { writes: true }, async (turn) => {
    if (kind === "pipelined" && store.scan) {
      // Each page has its own deadline. Were the first to have one too, a wait
      // for earlier calls to time out would be followed by a second.
      await readHead(space, "");
      turn.since = Infinity;
    }
    return turn.write(() => store.clear());
  });
}
