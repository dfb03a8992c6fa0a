import { checkKey, type Plan, readSeconds } from "./arguments.ts";
import { type Body, commit, sizeOf, toBody } from "./commit.ts";
import { NO_HEADER } from "./entry.ts";
import { invalid } from "./errors.ts";
import { find, type Found, isLive, readHead } from "./liveness.ts";
import { openBody, tally } from "./reading.ts";
import type { Space } from "./space.ts";
import { after, type Awaitable } from "./store.ts";
import { tagging } from "./tags.ts";
import { RACED, type Turn } from "./turn.ts";
import type { Revisioned, SetOptions } from "./types.ts";
import { planWrite } from "./writing.ts";

// A revision's first character says whether the entry had a header. One that
// had none is live for as long as it is unchanged, and need not be read again.
const BARE = "b";
const HEADED = "h";

/** Checks a conditional write, then does `work` in its turn on the key. */
function conditionally(
  space: Space,
  call: string,
  [key, value, options]: [string, unknown, SetOptions?],
  work: (turn: Turn, body: Body, plan: Plan) => Awaitable<boolean>,
): Awaitable<boolean> {
  checkKey(key);
  space.atomic(call);
  const plan = planWrite(space, options);
  const body = toBody(space, value);
  const writing = space.order().run(
    [key],
    { writes: true, bytes: sizeOf(body) },
    (turn) => work(turn, body, plan),
  );
  return tagging(space, plan.tags, writing);
}

/** Writes only if there is no value. */
export function add(
  space: Space,
  ...write: [key: string, value: unknown, options?: SetOptions]
): Awaitable<boolean> {
  const [key] = write;
  return conditionally(
    space,
    "add",
    write,
    (turn, body, plan) =>
      after(
        commit(space, turn, key, undefined, body, plan),
        (added) =>
          added || turn.retry(async () => {
            if (await isLive(space, await readHead(space, key))) return false;
            const found = await find(space, key);
            if (found?.state === "live") return false;
            return await commit(space, turn, key, found, body, plan) || RACED;
          }),
      ),
  );
}

/** Writes only if there is a value. */
export function replace(
  space: Space,
  ...write: [key: string, value: unknown, options?: SetOptions]
): Awaitable<boolean> {
  const [key] = write;
  return conditionally(
    space,
    "replace",
    write,
    (turn, body, plan) =>
      turn.retry(async () => {
        const found = await find(space, key);
        if (found?.state !== "live") return false;
        return await commit(space, turn, key, found, body, plan) || RACED;
      }),
  );
}

/** Reads a value and its revision. */
export function getWithRevision(
  space: Space,
  key: string,
): Awaitable<Revisioned<unknown> | undefined> {
  checkKey(key);
  space.atomic("getWithRevision");
  return space.order().run(
    [key],
    { sharing: "read" },
    () =>
      after(find(space, key), (found) => {
        if (found?.state !== "live") return space.monitor.miss(key);
        const value = tally(space, key, openBody(space, key, found.body));
        const kind = found.header === NO_HEADER ? BARE : HEADED;
        return value === undefined
          ? undefined
          : { value, revision: kind + found.revision };
      }),
  );
}

function checkRevision(revision: unknown): void {
  if (typeof revision === "string") return;
  throw invalid("A revision must be the string that getWithRevision gave");
}

function findRevision(
  space: Space,
  key: string,
  given: string,
): Awaitable<Found | undefined> {
  const revision = given.slice(1);
  if (given[0] === BARE) {
    return { header: NO_HEADER, body: "", state: "live", revision };
  }
  if (given[0] !== HEADED) return undefined;
  return after(
    find(space, key),
    (found) =>
      found?.state === "live" && found.revision === revision
        ? found
        : undefined,
  );
}

/** Writes only if the value is unchanged. */
export function setIfRevision(
  space: Space,
  revision: string,
  ...write: [key: string, value: unknown, options?: SetOptions]
): Awaitable<boolean> {
  const [key] = write;
  checkRevision(revision);
  return conditionally(
    space,
    "setIfRevision",
    write,
    (turn, body, plan) =>
      after(
        findRevision(space, key, revision),
        (found) => found ? commit(space, turn, key, found, body, plan) : false,
      ),
  );
}

/** Deletes only if the value is unchanged. */
export function deleteIfRevision(
  space: Space,
  key: string,
  revision: string,
): Promise<boolean> {
  checkKey(key);
  checkRevision(revision);
  const store = space.atomic("deleteIfRevision");
  return space.order().hold([key], { writes: true }, async (turn) => {
    const found = await findRevision(space, key, revision);
    return found ? turn.write(() => store.remove(key, found.revision)) : false;
  });
}

/** The live entry under `key`, if its body is `expected`. */
async function findEqual(
  space: Space,
  key: string,
  expected: Body,
): Promise<Found | undefined> {
  const found = await find(space, key);
  if (found?.state !== "live" || expected instanceof Error) return undefined;
  return String(found.body) === String(expected) ? found : undefined;
}

/** Writes only if the value encodes as `expected` does. */
export function setIfEqual(
  space: Space,
  expected: unknown,
  ...write: [key: string, value: unknown, options?: SetOptions]
): Awaitable<boolean> {
  const [key] = write;
  const wanted = toBody(space, expected);
  return conditionally(
    space,
    "setIfEqual",
    write,
    (turn, body, plan) =>
      turn.retry(async () => {
        const found = await findEqual(space, key, wanted);
        if (!found) return false;
        return await commit(space, turn, key, found, body, plan) || RACED;
      }),
  );
}

/** Deletes only if the value encodes as `expected` does. */
export function deleteIfEqual(
  space: Space,
  key: string,
  expected: unknown,
): Promise<boolean> {
  checkKey(key);
  const store = space.atomic("deleteIfEqual");
  const body = toBody(space, expected);
  return space.order().hold(
    [key],
    { writes: true },
    (turn) =>
      turn.retry(async () => {
        const found = await findEqual(space, key, body);
        if (!found) return false;
        return await turn.write(() => store.remove(key, found.revision)) ||
          RACED;
      }),
  );
}

/** Gives a value a new lifetime, which becomes its window if it slides. */
export function touch(
  space: Space,
  key: string,
  expiry: number,
): Promise<boolean> {
  checkKey(key);
  const ttlMs = readSeconds("expiry", expiry);
  space.atomic("touch");
  return space.order().hold([key], {}, (turn) =>
    turn.retry(async () => {
      const { store } = space;
      const bare = store.touch &&
        await turn.write(() => store.touch!(key, ttlMs));
      if (bare !== undefined) return bare;
      const found = await find(space, key);
      if (found?.state !== "live") return false;
      const { window, grace = 0 } = ttlMs ? found.header : NO_HEADER;
      const plan = { ttlMs, graceMs: grace, window: !!window, keepTTL: false };
      return await commit(space, turn, key, found, found.body, plan) || RACED;
    }));
}
