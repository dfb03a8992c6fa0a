/** Plays random calls on a few fresh keys from several instances, and judges them. */

import { History } from "./history.ts";
import { DECK, type Table } from "./moves.ts";
import { Random } from "./random.ts";
import { violations } from "./rules.ts";

export type Round = {
  seed: number;
  /** Instances of one namespace. */
  caches: unknown[];
  /** Multiplies the callers and the keys. */
  scale?: number;
  staleMs?: number;
  loadTimeoutMs?: number;
  /** Whether nothing can fail or be evicted. */
  lossless?: boolean;
  /** Removes a key, a tag or the version counter behind the instances' backs. */
  evict?(name: string, what: { key?: string; tag?: string }): Promise<unknown>;
};

const PLAYERS = 6;
const CALLS_EACH = 50;
const UNSETTLED_MS = 45_000;

async function play(round: Round, table: Table): Promise<void> {
  const { history, random, keys, tags } = table;
  const pending: Promise<unknown>[] = [];
  for (let i = 0; i < CALLS_EACH; i++) {
    const instance = random.below(round.caches.length);
    const cache = round.caches[instance];
    const [name, move] = random.pick(DECK);
    // A clear takes every key, so more callers must not mean more clears.
    if (name === "clear" && !random.oneIn(round.scale ?? 1)) continue;
    const key = random.pick(keys);
    const call = history.begin(name, instance);
    const ended = Promise.resolve(move(cache, call, table, key))
      .then(() => history.end(call), (error) => history.end(call, error));
    pending.push(ended);
    if (round.evict && random.oneIn(150 * (round.scale ?? 1))) {
      const what = random.pick([{ key }, { tag: random.pick(tags) }, {}]);
      const eviction = history.begin("eviction", -1);
      pending.push(
        round.evict(cache.name, what).then(() => history.end(eviction)),
      );
    }
    if (random.oneIn(3)) await ended;
  }
  await Promise.all(pending);
}

/** Gives the round's history, what was wrong in it, and how many calls never ended. */
export async function playRound(round: Round) {
  const { seed, caches, staleMs = 0, lossless = false, scale = 1 } = round;
  const random = new Random(seed);
  const named = (kind: string, length: number) =>
    Array.from({ length }, (_, i) => `${kind} ${seed}.${i}`);
  const history = new History();
  const table: Table = {
    history,
    random,
    keys: named("key", scale * (1 + random.below(8))),
    counters: named("counter", 2 * scale),
    tags: named("tag", 2 * scale),
    loadTimeoutMs: round.loadTimeoutMs ?? 30_000,
    background: [],
    revisions: new Map(),
  };
  const errors = () => caches.map((cache) => cache.stats().errors);
  const before = errors();

  let timer;
  await Promise.race([
    new Promise((resolve) => timer = setTimeout(resolve, UNSETTLED_MS)),
    Promise.all(
      Array.from({ length: PLAYERS * scale }, () => play(round, table)),
    )
      .then(() => Promise.all(table.background)),
  ]).finally(() => clearTimeout(timer));

  const troubled = new Set(
    errors().flatMap((count, i) => count > before[i] ? [i] : []),
  );
  return {
    history,
    wrong: violations(history, { staleMs, troubled, lossless })
      .map((fault) => `Seed ${seed}: ${fault}`),
    unsettled: history.calls.filter(({ end }) => end === Infinity).length,
  };
}
