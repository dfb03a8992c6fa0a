import { readNumber } from "@tundralibs/compat/runtime";
import { checkKey, INVALID, type Plan, readPlan } from "./arguments.ts";
import { decode } from "./codec.ts";
import { commit } from "./commit.ts";
import { CacherEngineError } from "./errors.ts";
import { find } from "./liveness.ts";
import type { CallRules } from "./sequencer.ts";
import type { Space } from "./space.ts";
import { after, type Awaitable } from "./store.ts";
import { RACED, type Turn } from "./turn.ts";
import type { CounterOptions } from "./types.ts";

const AMOUNT = { min: 0, max: Number.MAX_SAFE_INTEGER, whole: true };
const OPTIONS = ["expiry"];
const COUNT: CallRules = { writes: true, sharing: "count" };
const ALONE: CallRules = { writes: true };

function checkCount(count: unknown): number {
  if (Number.isSafeInteger(count) && count as number >= 0) {
    return count as number;
  }
  throw new CacherEngineError("OPERATION_FAILED", {
    message:
      "A counter must be a whole number from 0 to 2^53 - 1, and this key holds or would hold something else: delete it, or use another key",
  });
}

/** Counts on an entry that the server cannot: one with a header, or a dead one. */
async function countByRevision(
  space: Space,
  turn: Turn,
  key: string,
  by: number,
  plan: Plan,
): Promise<number | typeof RACED> {
  if (!space.atomicStore) return checkCount(undefined);
  const found = await find(space, key);
  const start = found?.state === "live" ? checkCount(decode(found.body)) : 0;
  const total = checkCount(Math.max(0, start + by));
  if (found?.state === "live") {
    space.require("a counter with tags or a window", "ttl");
  }
  const keeping = { ...plan, keepTTL: true };
  const done = await commit(space, turn, key, found, String(total), keeping);
  return done ? total : RACED;
}

/** Adds `amount` to a counter, or with a `sign` of -1 takes it away. */
export function count(
  space: Space,
  key: string,
  sign: 1 | -1,
  amount: number,
  options?: CounterOptions,
): Promise<number> {
  checkKey(key);
  const by = sign * readNumber("The amount", amount, AMOUNT, INVALID) || 0;
  const plan = readPlan(options, space.defaults, OPTIONS);
  space.require(sign > 0 ? "increment" : "decrement", "count");
  const order = space.order();
  return order.hold([key], space.kind === "plain" ? ALONE : COUNT, (turn) => {
    const native = (): Awaitable<number | undefined> =>
      space.store.count!(key, by, plan.ttlMs);
    turn.writing = true;
    return after(native(), (total) => {
      if (total !== undefined) return checkCount(total);
      turn.writing = false;
      // A later call would succeed natively, ahead of those now retrying.
      order.stopSharing(key);
      return turn.retry(async () => {
        const total = await countByRevision(space, turn, key, by, plan);
        if (total !== RACED) return total;
        const counted = await turn.write(native);
        return counted === undefined ? RACED : checkCount(counted);
      });
    });
  });
}
