import { checkKey, readKeys } from "./arguments.ts";
import { decode } from "./codec.ts";
import { type Entry, isBare, pack, type Stored, unpack } from "./entry.ts";
import { CacherEngineError } from "./errors.ts";
import { isLive, readHead, stateOf } from "./liveness.ts";
import { READ } from "./sequencer.ts";
import type { Space } from "./space.ts";
import { after, type Awaitable, each } from "./store.ts";
import { prolongTags } from "./tags.ts";

/** The value in a live entry's body. One that cannot be decoded is an event. */
export function openBody(space: Space, key: string, body: Stored): unknown {
  const value = decode(body);
  if (value !== undefined) return value;
  const message =
    "An entry could not be decoded, and counts as a miss: check what else writes to this namespace";
  space.failed(new CacherEngineError("OPERATION_FAILED", { message }), key);
}

/** Counts a read as a hit or a miss, and passes its value on. */
export function tally<T>({ monitor }: Space, key: string, value: T): T {
  if (value === undefined) monitor.miss(key);
  else monitor.hit(key);
  return value;
}

/**
 * Starts the window of a live entry again, if it has one, and never touches a
 * newer write. A failure is only an event: the value read is still right.
 */
export function slide(
  space: Space,
  key: string,
  stored: Stored,
  entry: Entry,
): Awaitable<void> {
  if (entry.header.window) return renew(space, key, stored, entry);
}

async function renew(
  space: Space,
  key: string,
  stored: Stored,
  { header, body }: Entry,
): Promise<void> {
  const { window = 0, renewed = 0, tags } = header;
  try {
    if (space.store.extend) {
      await space.store.extend(key, stored, window);
    } else {
      if (Math.abs(Date.now() - renewed) < window / 10) return;
      const store = space.atomic("a sliding expiry");
      const found = await store.peek(key);
      if (found?.stored !== stored) return;
      const next = pack({ ...header, renewed: Date.now() }, body);
      await store.swap(key, found.revision, next, window);
    }
    if (tags) await prolongTags(space, tags, window);
  } catch (error) {
    space.failed(error, key);
  }
}

function toValue(
  space: Space,
  key: string,
  stored: Stored | undefined,
  since: number,
): unknown {
  if (stored === undefined) return space.monitor.miss(key);
  if (isBare(stored)) return tally(space, key, openBody(space, key, stored));
  const entry = unpack(stored);
  const open = (): unknown =>
    tally(space, key, openBody(space, key, entry.body));
  return space.order().follow(
    since,
    () =>
      after(stateOf(space, entry), (state) => {
        if (state !== "live") return space.monitor.miss(key);
        return after(slide(space, key, stored, entry), open);
      }),
  );
}

/** Reads a value. */
export function get(space: Space, key: string): Promise<unknown> {
  checkKey(key);
  return space.order().step(
    key,
    READ,
    () => space.store.get(key),
    (stored, since) => toValue(space, key, stored, since),
  );
}

/** Reads a value, or the text of an entry that another program wrote. */
export function getOrText(space: Space, key: string): Promise<unknown> {
  checkKey(key);
  return space.order().step(
    key,
    READ,
    () => space.store.get(key),
    (stored, since) => {
      if (stored === undefined || unpack(stored).body !== stored) {
        return toValue(space, key, stored, since);
      }
      const value = decode(stored);
      return tally(space, key, value === undefined ? stored : value);
    },
  );
}

/** Reads values, in the order of their keys. */
export function getMany(
  space: Space,
  list: Iterable<string>,
): Promise<unknown[]> {
  const keys = readKeys(list);
  const { store } = space;
  return space.order().step(
    keys,
    READ,
    () => store.getMany?.(keys) ?? each(keys, (key) => store.get(key)),
    (found, since) =>
      each(keys, (key, i) => toValue(space, key, found[i], since)),
  );
}

/** Which of the heads that a call read at `since` belong to values. */
export function areLive(
  space: Space,
  heads: readonly (Stored | undefined)[],
  since: number,
): Awaitable<boolean[]> {
  const judge = (): Awaitable<boolean[]> =>
    each(heads, (head) => isLive(space, head));
  return heads.every((head) => head === undefined || isBare(head))
    ? judge()
    : space.order().follow(since, judge);
}

/** Whether there is a value. */
export function has(space: Space, key: string): Promise<boolean> {
  checkKey(key);
  return space.order().step(
    key,
    READ,
    () => readHead(space, key),
    (head, since) => after(areLive(space, [head], since), ([live]) => live),
  );
}

/** The seconds until a value expires or turns stale. */
export function ttl(space: Space, key: string): Promise<number | undefined> {
  checkKey(key);
  space.require("ttl", "ttl");
  const { store } = space;
  return space.order().hold([key], { sharing: "read" }, async () => {
    const [head, ms] = await (store.headAndTTL?.(key) ??
      space.both(() => readHead(space, key), () => store.ttl!(key)));
    if (ms === undefined || !await isLive(space, head)) return undefined;
    const { fresh } = unpack(head!).header;
    return Math.max(1, fresh ? fresh - Date.now() : ms) / 1000;
  });
}
