import type { RedisStatus } from "@tundralibs/drivers/redis/options";
import type { CacherEngineError } from "../../core/errors.ts";

/** A member of a sorted set. */
export interface ScoredMember {
  /** Any string. */
  member: string;
  /** Any number but `NaN`. */
  score: number;
}

/** An end of a range of scores. As text, `"(5"` leaves 5 out; `"-inf"` and `"+inf"` work. */
export type ScoreBound = number | string;

/** Which members an `add` writes, and which it counts. */
export interface AddOptions {
  /** Only add members, and change none. */
  ifMissing?: boolean;
  /** Only change members, and add none. */
  ifExisting?: boolean;
  /** Count the members changed as well as those added. */
  changed?: boolean;
}

/** Settings of a sorted set's `add`. */
export interface SortedSetAddOptions extends AddOptions {
  /** Change a score only to raise it. */
  ifGreater?: boolean;
  /** Change a score only to lower it. */
  ifLess?: boolean;
}

/** A range of ranks. Both ends count, and -1 is the last. */
export interface RankRange {
  /** Default 0. */
  start?: number;
  /** Default -1. */
  stop?: number;
  /** Highest score first. */
  reverse?: boolean;
  /** Give `{ member, score }` instead of the member alone. */
  withScores?: boolean;
}

/** A range of scores. */
export interface ScoreRange {
  /** Default: no lower bound. */
  min?: ScoreBound;
  /** Default: no upper bound. */
  max?: ScoreBound;
  /** How many matches to skip. */
  offset?: number;
  /** The most to give. */
  count?: number;
  /** Highest score first. */
  reverse?: boolean;
  /** Give `{ member, score }` instead of the member alone. */
  withScores?: boolean;
}

/** The sorted set under one key. It has no lifetime until `touch` gives it one. */
export interface RedisSortedSet {
  /** Adds members or changes their scores, and counts those added. */
  add(
    members: ScoredMember | readonly ScoredMember[],
    options?: SortedSetAddOptions,
  ): Promise<number>;
  /** Adds to a score, which starts at 0, and gives the new one. */
  increment(member: string, by?: number): Promise<number>;
  /** Removes members, and counts those that were there. */
  remove(members: string | readonly string[]): Promise<number>;
  /** Removes the members in a range of scores, and counts them. */
  removeByScore(min: ScoreBound, max: ScoreBound): Promise<number>;
  /** Counts the members in a range of scores, or all of them. */
  count(min?: ScoreBound, max?: ScoreBound): Promise<number>;
  /** The members in a range of ranks, with their scores. */
  range(range: RankRange & { withScores: true }): Promise<ScoredMember[]>;
  /** The members in a range of ranks, lowest score first. */
  range(range?: RankRange & { withScores?: false }): Promise<string[]>;
  /** Either of those. */
  range(range?: RankRange): Promise<string[] | ScoredMember[]>;
  /** The members in a range of scores, with their scores. */
  rangeByScore(
    range: ScoreRange & { withScores: true },
  ): Promise<ScoredMember[]>;
  /** The members in a range of scores, lowest first. */
  rangeByScore(range?: ScoreRange & { withScores?: false }): Promise<string[]>;
  /** Either of those. */
  rangeByScore(range?: ScoreRange): Promise<string[] | ScoredMember[]>;
  /** A member's place, from 0, or `undefined` if it is absent. */
  rank(
    member: string,
    options?: { reverse?: boolean },
  ): Promise<number | undefined>;
  /** A member's score, or `undefined` if it is absent. */
  score(member: string): Promise<number | undefined>;
}

/** A place on Earth, in degrees. */
export interface Coordinates {
  /** From -180 to 180. */
  longitude: number;
  /** From -85.05112878 to 85.05112878. */
  latitude: number;
}

/** A member of a geo index. */
export interface GeoMember extends Coordinates {
  /** Any string. */
  member: string;
}

/** A member that a search found. */
export interface GeoMatch extends GeoMember {
  /** From the centre, in the search's unit. */
  distance: number;
}

/** An area to search: give `radius`, or `width` and `height`. */
export interface GeoSearch {
  /** The centre: a member, or coordinates. */
  from: string | { member: string } | Coordinates;
  /** Of a circle. */
  radius?: number;
  /** Of a box. */
  width?: number;
  /** Of a box. */
  height?: number;
  /** Default `"m"`. */
  unit?: "m" | "km" | "mi" | "ft";
  /** By distance. Default: no order, or nearest first with `count`. */
  sort?: "ASC" | "DESC";
  /** The most to give. */
  count?: number;
  /** Stop at the first `count` found, which need not be the nearest. */
  any?: boolean;
}

/** The geo index under one key. It has no lifetime until `touch` gives it one. */
export interface RedisGeo {
  /** Adds or moves members, and counts those added. */
  add(
    members: GeoMember | readonly GeoMember[],
    options?: AddOptions,
  ): Promise<number>;
  /** Removes members, and counts those that were there. */
  remove(members: string | readonly string[]): Promise<number>;
  /** The members in an area. */
  search(area: GeoSearch): Promise<GeoMatch[]>;
}

/** Settings of `set` in a transaction. Give at most one condition. */
export interface TransactionSetOptions {
  /** Seconds to live. 0 is never. Default: the cache's `defaultExpiry`. */
  expiry?: number;
  /** Keep the lifetime of the key being replaced; a new key gets `expiry`. */
  keepTTL?: boolean;
  /** Write only if the key is absent. */
  ifMissing?: boolean;
  /** Write only if the key is there. */
  ifExisting?: boolean;
  /** Write only if the key holds this value, with its keys in the same order. */
  ifEqual?: unknown;
}

/** What became of one step of a transaction. */
export interface StepOutcome {
  /** What the step gives, if it did not fail. */
  result: unknown;
  /** Why it failed. The other steps were carried out all the same. */
  error: CacherEngineError | undefined;
}

/** Steps that Redis carries out together, with no other client's in between. */
export interface RedisTransaction {
  /** Gives the value, or `undefined`. It does not slide a window. */
  get(key: string): this;
  /** Gives whether there is a value, or a key of another type. */
  has(key: string): this;
  /** Gives the seconds that the key has left, `Infinity` or `undefined`. */
  ttl(key: string): this;
  /** Gives whether it wrote. */
  set(key: string, value: unknown, options?: TransactionSetOptions): this;
  /** Gives how many of the keys were there. */
  delete(keys: string | readonly string[]): this;
  /** Gives whether it deleted. */
  deleteIfEqual(key: string, expected: unknown): this;
  /** Gives whether there was a key to have `expiry` seconds from now. */
  touch(key: string, expiry: number): this;
  /** As `geo(key).add`. */
  geoAdd(key: string, ...add: Parameters<RedisGeo["add"]>): this;
  /** As `geo(key).remove`. */
  geoRemove(key: string, members: string | readonly string[]): this;
  /** As `sortedSet(key).add`. */
  sortedSetAdd(key: string, ...add: Parameters<RedisSortedSet["add"]>): this;
  /** As `sortedSet(key).increment`. */
  sortedSetIncrement(key: string, member: string, by?: number): this;
  /** As `sortedSet(key).remove`. */
  sortedSetRemove(key: string, members: string | readonly string[]): this;
  /** As `sortedSet(key).removeByScore`. */
  sortedSetRemoveByScore(key: string, min: ScoreBound, max: ScoreBound): this;
  /** Gives how many subscribers the server passed the message to. */
  publish(channel: string, value: unknown): this;
  /** Sends the steps, once. If one has bad arguments, it rejects and sends none. */
  exec(): Promise<StepOutcome[]>;
}

/** What the planner of a watched transaction reads through. */
export interface WatchSession {
  /** Aborts at the deadline. */
  readonly signal: AbortSignal;
  /** Reads a value. It does not slide a window. */
  get<T = unknown>(key: string): Promise<T | undefined>;
  /** Reads values, in the order of their keys. */
  getMany<T = unknown>(keys: Iterable<string>): Promise<(T | undefined)[]>;
  /** Whether there is a value, or a key of another type. */
  has(key: string): Promise<boolean>;
  /** The seconds that the key has left, `Infinity` or `undefined`. */
  ttl(key: string): Promise<number | undefined>;
  /** The reads of a sorted set. */
  sortedSet(
    key: string,
  ): Pick<
    RedisSortedSet,
    "count" | "range" | "rangeByScore" | "rank" | "score"
  >;
  /** The reads of a geo index. */
  geo(key: string): Pick<RedisGeo, "search">;
  /** Starts the transaction to return. Do not call its `exec`. */
  multi(): RedisTransaction;
}

/** Decides on a transaction, or with `undefined` on none. It may run again. */
export type Planner<Plan extends RedisTransaction | undefined> = (
  session: WatchSession,
) => Plan | PromiseLike<Plan>;

/** The bounds of a watched transaction. */
export interface WatchOptions {
  /** How often to plan again after a watched key has changed. Default 100. */
  maxRetries?: number;
  /** The limit on the whole call, planner included. Default 10000. */
  deadlineMs?: number;
}

/** Given its own copy of each message. */
export type MessageListener<T = unknown> = (
  value: T,
  channel: string,
) => unknown;

/** Settings of `createSubscriber`. */
export interface SubscriberOptions {
  /** How long to wait for the connection. Default: `readyTimeoutMs`. */
  timeoutMs?: number;
  /** Called once subscriptions are back after an outage, whose messages are lost. */
  onResubscribe?: () => unknown;
}

/** A connection that hears channels. While it has any, it keeps the process alive. */
export interface RedisSubscriber extends AsyncDisposable {
  /** The state of its connection. */
  readonly status: RedisStatus;
  /** Resolves once the server has confirmed. The same listener again is ignored. */
  subscribe<T = unknown>(
    channel: string,
    listener: MessageListener<T>,
  ): Promise<void>;
  /** Stops one listener of a channel, or all of them. */
  unsubscribe<T = unknown>(
    channel: string,
    listener?: MessageListener<T>,
  ): Promise<void>;
  /** Stops every listener, and disconnects for good. */
  close(): Promise<void>;
}
