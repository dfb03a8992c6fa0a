/** The calls that a round picks from, each noting what it did in the history. */

import type { Call, History } from "./history.ts";
import type { Random } from "./random.ts";

export type Table = {
  history: History;
  random: Random;
  keys: string[];
  counters: string[];
  tags: string[];
  loadTimeoutMs: number;
  /** Refreshes that outlive their calls. */
  background: Promise<unknown>[];
  /** The latest revision read of each key, by any instance. */
  revisions: Map<string, string>;
};

type Move = (cache, call: Call, table: Table, key: string) => unknown;

const EXPIRY = 20;

const someTags = ({ random, tags }: Table) =>
  random.oneIn(3) ? [random.pick(tags)] : [];

const someKeys = ({ random, keys }: Table) => [
  ...new Set([random.pick(keys), random.pick(keys), random.pick(keys)]),
];

/** A new value for `key`, and the options to write it with. */
function draft(call: Call, table: Table, key: string) {
  const tags = someTags(table);
  const value = table.history.offer(call, key, { tags });
  return [value, { expiry: EXPIRY, tags, window: table.random.oneIn(8) }];
}

/** Lets other calls in, as user code does. */
export function dawdle(random: Random): unknown {
  if (random.oneIn(2)) return;
  return new Promise((resolve) => setTimeout(resolve, random.below(3)));
}

function ifSo(call: Call, done: boolean): void {
  if (!done) call.effect = "no";
}

const update = (slow: boolean): Move => (cache, call, table, key) => {
  const { history } = table;
  const tags = someTags(table);
  call.ordered = !slow;
  return cache.update(key, (current) => {
    history.saw(call, key, current);
    const basedAt = current === undefined ? Infinity : history.tick();
    const parent = history.writes[current?.id];
    const next = history.offer(call, key, { tags, basedAt, parent });
    return slow ? Promise.resolve(dawdle(table.random)).then(() => next) : next;
  }, { expiry: EXPIRY, tags });
};

/** Each move, and how often it is picked. */
const MOVES: Record<string, [weight: number, move: Move]> = {
  get: [60, async (cache, call, { history }, key) => {
    history.saw(call, key, await cache.get(key));
  }],
  getMany: [8, async (cache, call, table) => {
    const keys = someKeys(table);
    const values = await cache.getMany(keys);
    keys.forEach((key, i) => table.history.saw(call, key, values[i]));
  }],
  getWithRevision: [8, async (cache, call, { history, revisions }, key) => {
    const found = await cache.getWithRevision(key);
    history.saw(call, key, found?.value);
    if (found) revisions.set(key, found.revision);
  }],
  getOrSet: [16, async (cache, call, table, key) => {
    const { history, random, loadTimeoutMs } = table;
    const tags = someTags(table);
    const lifetime = random.oneIn(3)
      ? { expiry: 0.002, staleWhileRevalidate: EXPIRY }
      : { expiry: EXPIRY };
    const load = async () => {
      const more = { tags, basedAt: history.tick(), loaded: true };
      const value = history.offer(call, key, more);
      await dawdle(random);
      return value;
    };
    const waitUntil = (refresh) => table.background.push(refresh);
    const options = { ...lifetime, tags, loadTimeoutMs, waitUntil };
    history.saw(call, key, await cache.getOrSet(key, load, options) ?? null);
  }],
  set: [
    24,
    (cache, call, table, key) => cache.set(key, ...draft(call, table, key)),
  ],
  setMany: [4, (cache, call, table) => {
    const tags = someTags(table);
    const entries = someKeys(table)
      .map((key) => [key, table.history.offer(call, key, { tags })]);
    return cache.setMany(entries, { expiry: EXPIRY, tags });
  }],
  add: [6, async (cache, call, table, key) => {
    ifSo(call, await cache.add(key, ...draft(call, table, key)));
  }],
  replace: [4, async (cache, call, table, key) => {
    ifSo(call, await cache.replace(key, ...draft(call, table, key)));
  }],
  setIfRevision: [4, async (cache, call, table, key) => {
    const [value, options] = draft(call, table, key);
    const revision = table.revisions.get(key) ?? "";
    ifSo(call, await cache.setIfRevision(key, value, revision, options));
  }],
  update: [3, update(false)],
  slowUpdate: [3, update(true)],
  touch: [2, (cache, _call, _table, key) => cache.touch(key, EXPIRY)],
  delete: [10, (cache, call, { history, random, counters }, key) => {
    if (random.oneIn(8)) key = counters[0];
    history.invalidations.push({ call, key });
    return cache.delete(key);
  }],
  deleteMany: [2, (cache, call, table) => {
    const keys = someKeys(table);
    for (const key of keys) table.history.invalidations.push({ call, key });
    return cache.deleteMany(keys);
  }],
  deleteIfRevision: [2, async (cache, call, { history, revisions }, key) => {
    history.invalidations.push({ call, key });
    ifSo(call, await cache.deleteIfRevision(key, revisions.get(key) ?? ""));
  }],
  invalidateTags: [6, (cache, call, { history, random, tags }) => {
    const tag = random.pick(tags);
    history.invalidations.push({ call, tag });
    return cache.invalidateTags([tag]);
  }],
  increment: [14, async (cache, call, { history, random, counters }) => {
    const [key, by] = [random.pick(counters), 1 + random.below(3)];
    const count = { key, call, by, total: undefined };
    history.counts.push(count);
    count.total = await cache.increment(key, by, { expiry: 3 * EXPIRY });
  }],
  clear: [1, (cache, call, { history }) => {
    history.invalidations.push({ call });
    return cache.clear();
  }],
};

/** Every move, as many times as its weight. */
export const DECK: [name: string, move: Move][] = Object.entries(MOVES)
  .flatMap(([name, [weight, move]]) => Array(weight).fill([name, move]));
