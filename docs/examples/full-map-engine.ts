import type { CacheValue, KeyPage } from "@tundralibs/cacher/types";
import { MapCacher, type Row, toRow } from "./map-engine.ts";

// Every write makes a new row, so a row's identity serves as its revision.
const revisions = new WeakMap<Row, string>();

/**
 * The example engine with the optional hooks. They are atomic because they
 * never wait; on a database, each must be one statement or one transaction.
 */
export class FullMapCacher extends MapCacher {
  protected override _add(key: string, value: CacheValue): boolean {
    if (this.unexpired(key)) return false;
    this.rows.set(key, toRow(value));
    return true;
  }

  protected override _getWithRevision(
    key: string,
  ): { data: string; revision: string } | undefined {
    const row = this.unexpired(key);
    if (!row) return undefined;
    if (!revisions.has(row)) revisions.set(row, crypto.randomUUID());
    return { data: row.data, revision: revisions.get(row)! };
  }

  protected override _setIfRevision(
    key: string,
    value: CacheValue,
    revision: string,
  ): boolean {
    if (!this.isAt(key, revision)) return false;
    this.rows.set(key, toRow(value));
    return true;
  }

  protected override _deleteIfRevision(key: string, revision: string): boolean {
    return this.isAt(key, revision) && this.rows.delete(key);
  }

  protected override _increment(
    key: string,
    by: number,
    expiry: number,
  ): number | undefined {
    const row = this.unexpired(key) ??
      toRow({ data: "0", expiry, window: false });
    const total = Math.max(0, Number(row.data) + by);
    if (!/^\d+$/.test(row.data) || !Number.isSafeInteger(total)) return;
    this.rows.set(key, { ...row, data: String(total) });
    return total;
  }

  protected override _ttl(key: string): number | undefined {
    const row = this.unexpired(key);
    return row && Math.max(0, row.endsAt - Date.now()) / 1000;
  }

  // The cursor is the last key given. An offset would skip keys after a delete.
  protected override _scan(
    cursor: string,
    prefix: string,
    count: number,
  ): KeyPage {
    const after = cursor === "0" ? "" : cursor;
    const keys = [...this.rows.keys()]
      .filter((key) => key.startsWith(prefix) && key > after)
      .sort()
      .slice(0, count);
    return {
      cursor: keys.length < count ? "0" : keys[count - 1],
      keys: keys.filter((key) => this.unexpired(key)),
    };
  }

  protected isAt(key: string, revision: string): boolean {
    const row = this.unexpired(key);
    return row !== undefined && revisions.get(row) === revision;
  }
}
