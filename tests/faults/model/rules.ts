/**
 * The model. A miss is always allowed. A value is wrong if nobody wrote it to
 * that key, if its write failed, or if something that came after its write and
 * before the read replaced or invalidated it.
 */

import {
  type Call,
  type History,
  type Invalidation,
  type Read,
  valueOf,
  type Write,
} from "./history.ts";

export type Allowances = {
  /** How long a local tier may serve what another instance has changed. */
  staleMs: number;
  /** The instances that met an outage, in which loads are shared without a lease. */
  troubled: Set<number>;
  /** Whether nothing was evicted or lost, so that counters must be exact. */
  lossless: boolean;
};

function inCallOrder(first: Call, second: Call): boolean {
  return first.instance === second.instance && first.ordered &&
    second.ordered && first.start < second.start;
}

/** Whether `first` surely took effect before `second` did. */
function precedes(first: Call, second: Call): boolean {
  return first.effect === "yes" &&
    (first.end < second.start || inCallOrder(first, second));
}

function binds(
  { call, tag }: Invalidation,
  reader: Call,
  { staleMs }: Allowances,
): boolean {
  if (tag) return call.effect === "yes" && call.end < reader.start;
  return precedes(call, reader) &&
    (call.instance === reader.instance || staleMs === 0 ||
      call.endMs + staleMs < reader.startMs);
}

function covers({ key, tag }: Invalidation, write: Write): boolean {
  return tag ? write.tags.includes(tag) : (key ?? write.key) === write.key;
}

function isBefore(write: Write, seenAt: number, one: Invalidation): boolean {
  const { call, loaded, basedAt, parent } = write;
  const undone = !one.tag || !parent || parent.tags.includes(one.tag);
  if (Math.min(seenAt, undone ? basedAt : Infinity) < one.call.start) {
    return true;
  }
  // Like a load, an update begins when its function runs.
  if (one.tag && call.name === "update") {
    return call.effect === "yes" && call.end < one.call.start;
  }
  return !loaded && precedes(call, one.call);
}

function describe({ name, instance, start, end, error }: Call): string {
  const failure = error ? `, ${error.code}` : "";
  return `${name} (instance ${instance}, ticks ${start}-${end}${failure})`;
}

function judgeRead(
  { key, call, value }: Read,
  firm: boolean,
  write: Write | undefined,
  seenAt: number,
  invalidations: Invalidation[],
  allowances: Allowances,
): string | undefined {
  if (
    write?.key !== key ||
    JSON.stringify(value) !== JSON.stringify(valueOf(write))
  ) return "a value that was never written to it";
  const source = () => `the value of ${describe(write.call)}`;
  if (firm && !write.loaded && write.call.effect === "no") {
    return `${source()}, which was not stored`;
  }
  if (call.name !== "getOrSet" && inCallOrder(call, write.call)) {
    return `${source()}, a later call`;
  }
  const sharedInOutage = write.loaded && call.name === "getOrSet" &&
    call.instance === write.call.instance && call.start < write.call.end &&
    allowances.troubled.has(call.instance);
  const winner = invalidations.find((one) =>
    one.call !== write.call && covers(one, write) &&
    isBefore(write, seenAt, one) &&
    binds(one, call, allowances) &&
    !(sharedInOutage && one.call.instance !== call.instance)
  );
  return winner && `${source()}, after ${describe(winner.call)}`;
}

function* judgeReads(history: History, allowances: Allowances) {
  const writeOf = ({ value }: Read) => history.writes[value?.id];
  // While Memcached's version moves, a read can glimpse a write under the old
  // version that has yet to be tried under the new one.
  const moves = history.calls
    .filter(({ name }) => name === "clear" || name === "eviction");
  const isFirm = ({ call }: Read) =>
    moves.every((move) => call.end < move.start || precedes(move, call));
  // Any other value that has been read has landed, whatever its writer was told.
  const seenAt = new Map<Write, number>();
  for (const read of history.reads.filter(isFirm).reverse()) {
    seenAt.set(writeOf(read), read.at);
  }
  const invalidations = [
    ...history.invalidations,
    ...history.writes.filter(({ loaded }) => !loaded),
  ];
  const byKey = Map.groupBy(invalidations, ({ key }) => key);
  for (const read of history.reads) {
    const rivals = [
      ...byKey.get(read.key) ?? [],
      ...byKey.get(undefined) ?? [],
    ];
    const write = writeOf(read);
    const at = seenAt.get(write) ?? Infinity;
    const firm = isFirm(read);
    const fault = judgeRead(read, firm, write, at, rivals, allowances);
    if (fault) yield `${describe(read.call)} on ${read.key} gave ${fault}`;
  }
}

function* judgeCounts(history: History, allowances: Allowances) {
  for (const { key, call, by, total } of history.counts) {
    if (total === undefined) continue;
    const others = history.counts.filter((one) =>
      one.key === key && one.call !== call && one.call.effect !== "no"
    );
    const resets = history.invalidations.filter((one) =>
      !one.tag && (one.key ?? key) === key
    );
    const before = resets.filter((one) => precedes(one.call, call));
    const sum = (counts) => counts.reduce((sum, one) => sum + one.by, by);
    const most = sum(
      others.filter((one) =>
        one.call.start < call.end && !inCallOrder(call, one.call) &&
        !before.some((reset) => precedes(one.call, reset.call))
      ),
    );
    const exact = allowances.lossless && resets.length === 0;
    const least = sum(
      others.filter((one) => exact && precedes(one.call, call)),
    );
    if (total < least || total > most) {
      yield `${describe(call)} on ${key} gave ${total}, not ${least}-${most}`;
    } else if (exact && others.some((one) => one.total === total)) {
      yield `${describe(call)} on ${key} gave ${total}, as another did`;
    }
  }
}

function* judgeErrors({ calls }: History, { lossless }: Allowances) {
  for (const call of calls) {
    const { error } = call;
    if (!error) continue;
    const expected = /^CONNECTION_|^OUTCOME_UNKNOWN$/.test(error.code!) ||
      error.reason === "LOAD_TIMEOUT";
    if (lossless || !expected) yield `${describe(call)} failed: ${error}`;
  }
}

/** Everything in a finished round that the guarantees forbid. */
export function violations(history: History, allowances: Allowances): string[] {
  return [judgeReads, judgeCounts, judgeErrors]
    .flatMap((judge) => [...judge(history, allowances)]);
}
