import { AbstractEngine } from "@tundralibs/cacher/engines";
import type { CacherOptions, CacheValue } from "@tundralibs/cacher/types";

export type Row = CacheValue & { endsAt: number };
export type MapOptions = CacherOptions & { rows: Map<string, Row> };

export function toRow(value: CacheValue): Row {
  const endsAt = value.expiry ? Date.now() + value.expiry * 1000 : Infinity;
  return { ...value, endsAt };
}

/** A cache on a Map, which stands in for your database. */
export class MapCacher extends AbstractEngine {
  readonly Engine: string = "MAP";
  protected readonly rows: Map<string, Row>;

  constructor(name: string, options: MapOptions) {
    super(name, options);
    this.rows = options.rows;
  }

  protected _set(key: string, value: CacheValue): void {
    this.rows.set(key, toRow(value));
  }

  protected _get(key: string): CacheValue | undefined {
    const row = this.unexpired(key);
    if (row?.window) row.endsAt = toRow(row).endsAt;
    return row;
  }

  protected _has(key: string): boolean {
    return this.unexpired(key) !== undefined;
  }

  protected _delete(key: string): void {
    this.rows.delete(key);
  }

  protected _clear(): void {
    for (const key of this.rows.keys()) {
      if (key.startsWith(`${this.name}:`)) this.rows.delete(key);
    }
  }

  protected unexpired(key: string): Row | undefined {
    const row = this.rows.get(key);
    if (row && row.endsAt > Date.now()) return row;
    this.rows.delete(key);
  }
}
