import type { RedisTransaction, StepOutcome, WatchSession } from "../types.ts";
import { CacheError, translate, translating } from "./errors.ts";
import type { Namespace } from "./namespace.ts";
import {
  MAX_RETRIES,
  MAX_WAIT_MS,
  readOptions,
  readWhole,
  refuse,
} from "./options.ts";
import { rangeReads, readBounds } from "./structures.ts";
import type {
  Envelope,
  PlannerSession,
  TransactionBuilder,
  Transactions,
} from "./types/transactions.ts";
import { type Runner, valueReads } from "./value-calls.ts";
import { typed } from "./values.ts";
import { readExpiry, readWrite } from "./write-options.ts";

function misuse(message: string): CacheError {
  return new CacheError("TRANSACTION_INVALID", message);
}

function toEnvelopes(outcomes: StepOutcome[]): Envelope[] {
  return outcomes.map(({ result, error }) => ({
    result,
    error: error ? translate(error) as CacheError : null,
  }));
}

/** A builder that checks names and values, and passes each operation on to `steps`. */
function makeBuilder(
  { names }: Namespace,
  steps: RedisTransaction,
  exec: () => Promise<Envelope[]>,
): TransactionBuilder {
  let spent = false;
  // A caller that catches the refusal must not go on to run the rest alone.
  let refusal: unknown;
  const checkUsable = (): void => {
    if (spent) throw misuse("A transaction runs only once: call multi() again");
    if (refusal) throw refusal;
  };
  const queue =
    <Args extends unknown[]>(add: (...args: Args) => unknown) =>
    (...args: Args) => {
      checkUsable();
      try {
        add(...args);
      } catch (error) {
        throw refusal = translate(error);
      }
      return builder;
    };
  const builder: TransactionBuilder = {
    cacheGet: queue((key) => steps.get(names.key(key))),
    cacheSet: queue((key, given, options) => {
      const { value, condition, expected, expiry = 0, keepTTL } = readWrite(
        given,
        options,
      );
      const only = condition &&
        { [condition]: condition === "ifEqual" ? expected : true };
      steps.set(names.key(key), value, { ...only, expiry, keepTTL });
    }),
    cacheDrop: queue((keys) => steps.delete(names.keys(keys))),
    cacheDropIfEqual: queue((key, expected) =>
      steps.deleteIfEqual(names.key(key), typed(expected))
    ),
    cacheExists: queue((key) => steps.has(names.key(key))),
    cacheExpire: queue((key, lifetime) =>
      steps.touch(names.key(key), readExpiry(lifetime))
    ),
    geoAdd: queue((key, ...add) => steps.geoAdd(names.key(key), ...add)),
    geoRemove: queue((key, members) =>
      steps.geoRemove(names.key(key), members)
    ),
    sortedSetAdd: queue((key, ...add) =>
      steps.sortedSetAdd(names.key(key), ...add)
    ),
    sortedSetRemove: queue((key, members) =>
      steps.sortedSetRemove(names.key(key), members)
    ),
    sortedSetRemoveByScore: queue((key, range) =>
      steps.sortedSetRemoveByScore(names.key(key), ...readBounds(range))
    ),
    publish: queue((channel, value) =>
      steps.publish(names.channel(channel), typed(value))
    ),
    async exec(): Promise<Envelope[]> {
      checkUsable();
      spent = true;
      return await exec();
    },
  };
  return Object.freeze(builder);
}

/** Runs a planner once, and gives the engine's transaction behind what it returned. */
async function plan(
  namespace: Namespace,
  source: WatchSession,
  planner: (session: PlannerSession) => unknown,
): Promise<RedisTransaction> {
  const plans = new Map<unknown, RedisTransaction>();
  let early: CacheError | undefined;
  const refuseExec = (): never => {
    throw early = misuse(
      "A planner returns its builder, and must not call exec()",
    );
  };
  // Not the namespace's own: a reset that waits for this transaction would hold its reads.
  const call: Runner = async (prepare, finish) => {
    const result = await translating(prepare)().catch(namespace.fail);
    return finish ? finish(result) : result as never;
  };
  const returned = await planner(Object.freeze({
    ...valueReads(namespace, source, call),
    ...rangeReads(namespace, call, () => source),
    multi(): TransactionBuilder {
      const steps = source.multi();
      const builder = makeBuilder(namespace, steps, refuseExec);
      plans.set(builder, steps);
      return builder;
    },
  }));
  const steps = plans.get(returned);
  if (steps && !early) return steps;
  throw early ??
    misuse("A planner must return the builder from session.multi()");
}

/** The transactions of a handle. */
export function transactions(namespace: Namespace): Transactions {
  const { names, call } = namespace;
  return {
    multi(): TransactionBuilder {
      const steps = namespace.redis("multi").multi();
      return makeBuilder(namespace, steps, () =>
        call(() => {
          namespace.enabledRedis("exec");
          return () => steps.exec();
        }, toEnvelopes));
    },
    watchTransaction: (options, planner) =>
      call(() => {
        const redis = namespace.enabledRedis("watchTransaction");
        const { keys = [], maxRetries = 3, deadlineMs = 10_000 } = readOptions(
          "watchTransaction",
          options,
          ["keys", "maxRetries", "deadlineMs"],
        );
        if (typeof planner !== "function") {
          refuse("watchTransaction needs a planner function");
        }
        const watched = names.keys(keys);
        const bounds = {
          maxRetries: readWhole("maxRetries", maxRetries, MAX_RETRIES, 0),
          deadlineMs: readWhole("deadlineMs", deadlineMs, MAX_WAIT_MS),
        };
        return () =>
          redis.watchTransaction(watched, (session) =>
            plan(namespace, session, planner), bounds);
      }, toEnvelopes),
  };
}
