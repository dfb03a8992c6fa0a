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

type Write = [key: string, value: unknown, options?: SetOptions];

// A revision's first character says whether the entry had a header. One that
// had none is live for as long as it is unchanged, and need not be read again.
const BARE = "b";
const HEADED = "h";

/** Checks a conditional write, then does `work` in its turn on the key. */
function conditionally(
  space: Space,
  call: string,
  [key, value, options]: Write,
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
  ...write: Write
): Awaitable<boolean> {
  const [key] = write;
  return conditionally(space, "add", write, (turn, body, plan) => {
    const overDead = async (): Promise<boolean | typeof RACED> => {
      if (await isLive(space, await readHead(space, key))) return false;
      const found = await find(space, key);
      if (found?.state === "live") return false;
      return await commit(space, turn, key, found, body, plan) || RACED;
    };
    const adding = commit(space, turn, key, undefined, body, plan);
    return after(adding, (added) => added || turn.retry(overDead));
  });
}

/** Writes over the entry that `look` finds, for as long as it finds one. */
function overwrite(
  space: Space,
  call: string,
  write: Write,
  look: () => Awaitable<Found | undefined>,
): Awaitable<boolean> {
  return conditionally(
    space,
    call,
    write,
    (turn, body, plan) =>
      turn.retry(async () => {
        const found = await look();
        if (found?.state !== "live") return false;
        return await commit(space, turn, write[0], found, body, plan) || RACED;
      }),
  );
}

/** Writes only if there is a value. */
export function replace(space: Space, ...write: Write): Awaitable<boolean> {
  return overwrite(space, "replace", write, () => find(space, write[0]));
}

/** Reads a value and its revision. */
export function getWithRevision(
  space: Space,
  key: string,
): Promise<Revisioned<unknown> | undefined> {
  checkKey(key);
  space.atomic("getWithRevision");
  return space.order().hold([key], { sharing: "read" }, async () => {
    const found = await find(space, key);
    if (found?.state !== "live") return space.monitor.miss(key);
    const value = tally(space, key, openBody(space, key, found.body));
    const kind = found.header === NO_HEADER ? BARE : HEADED;
    return value === undefined
      ? undefined
      : { value, revision: kind + found.revision };
  });
}

function checkRevision(revision: unknown): void {
  if (typeof revision === "string") return;
  throw invalid("A revision must be the string that getWithRevision gave");
}

async function findRevision(
  space: Space,
  key: string,
  given: string,
): Promise<Found | undefined> {
  const revision = given.slice(1);
  if (given[0] === BARE) {
    return { header: NO_HEADER, body: "", state: "live", revision };
  }
  const found = given[0] === HEADED ? await find(space, key) : undefined;
  if (found?.state === "live" && found.revision === revision) return found;
}

/** Writes only if the value is unchanged. */
export function setIfRevision(
  space: Space,
  revision: string,
  ...write: Write
): Awaitable<boolean> {
  const [key] = write;
  checkRevision(revision);
  return conditionally(space, "setIfRevision", write, async (turn, ...rest) => {
    const found = await findRevision(space, key, revision);
    return found ? await commit(space, turn, key, found, ...rest) : false;
  });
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
  ...write: Write
): Awaitable<boolean> {
  const body = toBody(space, expected);
  return overwrite(
    space,
    "setIfEqual",
    write,
    () => findEqual(space, write[0], body),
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
