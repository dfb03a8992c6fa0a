// Frees space in a cache file: reclaims expired rows, and evicts the entries
// that were written longest ago when the file is full.

import {
  bytesOf,
  type Database,
  PAGE_BYTES,
  type SizeLimits,
} from "./database.ts";

/** The most rows or pages that one step frees, so that it takes milliseconds. */
const STEP = 2000;

const RECLAIM_EVERY_MS = 1000;

const DELETE_EXPIRED = `
  DELETE FROM entries WHERE id IN
    (SELECT id FROM entries WHERE expires <= ? LIMIT ${STEP})`;

// Only the largest groups lose entries, so a flood of data evicts no session.
// Locks are in no group: evicting one would give it a second holder.
const OLDEST = `
  SELECT id, key, ${bytesOf("entries")} AS bytes FROM entries
  WHERE size_group IN (
    SELECT name FROM size_groups
    WHERE bytes * 2 >= (SELECT max(bytes) FROM size_groups)
  ) ORDER BY id LIMIT ?`;

/** Keeps one open file within its limits. Its methods need the write lock. */
export class Space {
  readonly #database: Database;
  readonly #limits: SizeLimits;
  #reclaimAt = 0;

  constructor(database: Database, limits: SizeLimits) {
    this.#database = database;
    this.#limits = limits;
  }

  /** Deletes some expired rows: once a second, or with each write while more remain. */
  reclaim(now: number): void {
    if (performance.now() < this.#reclaimAt) return;
    const database = this.#database;
    if (database.run(DELETE_EXPIRED, now) === STEP) return;
    database.run("DELETE FROM size_groups WHERE bytes = 0");
    // A few free pages are about to be reused. Many go back to the disk.
    if (database.pragma("freelist_count") > database.pragma("page_count") / 2) {
      this.#releasePages();
    } else this.#reclaimAt = performance.now() + RECLAIM_EVERY_MS;
  }

  /** Whether the file is larger than its limit, as after `maxSize` was lowered. */
  get oversized(): boolean {
    return this.#database.pragma("page_count") > this.#limits.pages;
  }

  /**
   * Takes one step towards a file that is within its limit. Gives the evicted
   * keys, or `undefined` if nothing more can go.
   */
  shrink(now: number): string[] | undefined {
    const database = this.#database;
    const evicted = database.pragma("freelist_count") ? [] : this.makeRoom(now);
    this.#releasePages();
    // SQLite raised the limit to the size that the file had.
    database.configure(`PRAGMA max_page_count = ${this.#limits.pages}`);
    return evicted;
  }

  /**
   * Deletes expired rows or, if there are none, evicts up to a 32nd of the
   * file. Gives the evicted keys, or `undefined` if nothing could go.
   */
  makeRoom(now: number): string[] | undefined {
    const database = this.#database;
    if (database.run(DELETE_EXPIRED, now) > 0) return [];
    const { pages } = this.#limits;
    const oldest = database.rows<{ id: number; key: string; bytes: number }>(
      OLDEST,
      Math.min(STEP, pages),
    );
    const evicted: string[] = [];
    let wanted = pages * PAGE_BYTES / 32;
    for (const { id, key, bytes } of oldest) {
      database.run("DELETE FROM entries WHERE id = ?", id);
      evicted.push(key);
      if ((wanted -= bytes) <= 0) break;
    }
    return evicted.length > 0 ? evicted : undefined;
  }

  #releasePages(): void {
    // It frees one page for each row that is read, and Deno's `exec` reads one.
    this.#database.rows(`PRAGMA incremental_vacuum(${STEP})`);
  }
}
