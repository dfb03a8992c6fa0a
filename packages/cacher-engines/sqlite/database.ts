// Opens a cache file: refuses one that is not ours, creates the table, and
// sets the limits that keep it within `maxSize`.

import type {
  SQLConnection,
  SQLFile,
  SQLStatement,
  SQLValue,
} from "@tundralibs/compat/runtime";
import { foreignFile, isNotDatabase } from "./failures.ts";

/** "Cach" in ASCII. SQLite keeps it in the file's header. */
const APPLICATION_ID = 0x43616368;

/**
 * SQLite's default, which every cache file is made with. Smaller pages make small
 * writes faster, but leave half the file empty when values are about 1 KB.
 */
export const PAGE_BYTES = 4096;

/** Enough for the index pages that a full transaction touches. */
const PAGE_CACHE_KIB = 8 * 1024;

/** The `auto_vacuum` that lets free pages go back to the disk on request. */
const INCREMENTAL = 2;

// Half of it is the step between checkpoints. Each one waits for the disk, which
// is half the cost of a write, so a longer log is faster but stalls for longer.
const MAX_LOG_BYTES = 16 * 1024 * 1024;

/** SQL for about the size of a row. Its key is stored again in the index. */
export function bytesOf(row: string): string {
  return `(octet_length(${row}.key) * 2 + octet_length(${row}.value) + 40)`;
}

// A write replaces the whole row, so `id` is the order of the last writes.
// `revision` is random, as a counter would repeat once the file was deleted.
// `value` is ANY in a STRICT table, so that the text `007` stays text.
// `expires` is in milliseconds since 1970, and NULL for never.
// `size_groups` adds up the bytes of each cache and adapter, for eviction.
const SCHEMA = [
  `CREATE TABLE IF NOT EXISTS entries (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    revision INTEGER NOT NULL DEFAULT (random()),
    expires INTEGER,
    size_group TEXT,
    value ANY NOT NULL
  ) STRICT`,
  `CREATE INDEX IF NOT EXISTS entries_by_expiry ON entries (expires)
    WHERE expires IS NOT NULL`,
  `CREATE TABLE IF NOT EXISTS size_groups (
    name TEXT PRIMARY KEY,
    bytes INTEGER NOT NULL
  ) STRICT, WITHOUT ROWID`,
  `CREATE TRIGGER IF NOT EXISTS count_in AFTER INSERT ON entries
  WHEN new.size_group IS NOT NULL BEGIN
    INSERT INTO size_groups VALUES (new.size_group, ${bytesOf("new")})
    ON CONFLICT DO UPDATE SET bytes = bytes + excluded.bytes;
  END`,
  `CREATE TRIGGER IF NOT EXISTS count_out AFTER DELETE ON entries BEGIN
    UPDATE size_groups SET bytes = bytes - ${bytesOf("old")}
    WHERE name = old.size_group;
  END`,
];

/** How `maxSize` is divided. */
export interface SizeLimits {
  /** The most pages in the main file. */
  pages: number;
  /** The size that the write-ahead log is cut back to. */
  logBytes: number;
  /** The largest entry. Below it, there is room once older entries are gone. */
  entryBytes: number;
}

/** Divides `maxBytes` between the main file and its write-ahead log. */
export function sizeLimits(maxBytes: number): SizeLimits {
  const logBytes = Math.min(MAX_LOG_BYTES, Math.floor(maxBytes / 4));
  return {
    pages: Math.floor((maxBytes - logBytes) / PAGE_BYTES),
    logBytes,
    entryBytes: Math.floor(maxBytes / 4),
  };
}

/** An open cache file, which compiles each statement once. */
export class Database {
  readonly connection: SQLConnection;
  readonly #statements = new Map<string, SQLStatement>();

  constructor(connection: SQLConnection) {
    this.connection = connection;
  }

  /** Runs a statement, and counts the rows that it changed. */
  run(sql: string, ...values: SQLValue[]): number {
    return this.#prepared(sql).run(...values).changes as number;
  }

  /** The first row of a query. */
  row<Row>(sql: string, ...values: SQLValue[]): Row | undefined {
    return this.#prepared(sql).get(...values) as Row | undefined;
  }

  /** Every row of a query. */
  rows<Row>(sql: string, ...values: SQLValue[]): Row[] {
    return this.#prepared(sql).all(...values) as Row[];
  }

  /** The value of a pragma that is a number. */
  pragma(name: string): number {
    return this.row<Record<string, number>>(`PRAGMA ${name}`)![name];
  }

  /** Runs statements that change a setting or the schema, without keeping them compiled. */
  configure(...statements: string[]): void {
    for (const sql of statements) this.connection.prepare(sql).all();
  }

  /** Runs `work` in one transaction. If that throws, nothing has changed. */
  transaction<T>(writes: boolean, work: () => T): T {
    // A transaction that began by reading could be refused its first write.
    this.run(writes ? "BEGIN IMMEDIATE" : "BEGIN");
    try {
      const result = work();
      this.run("COMMIT");
      return result;
    } finally {
      if (this.connection.isTransaction) this.run("ROLLBACK");
    }
  }

  #prepared(sql: string): SQLStatement {
    let statement = this.#statements.get(sql);
    if (!statement) {
      this.#statements.set(sql, statement = this.connection.prepare(sql));
    }
    return statement;
  }
}

/** Whether a database has our id, or is what `claim` leaves just before it sets that. */
function isOurs(database: Database): boolean {
  const isBlank = database.pragma("schema_version") === 0 &&
    database.pragma("auto_vacuum") === INCREMENTAL;
  const id = database.pragma("application_id");
  return id === APPLICATION_ID || id === 0 && isBlank;
}

/**
 * Whether the file's header shows that another program made it. An ordinary
 * connection would recover that program's journal, and so change its file.
 */
function looksForeign(file: SQLFile): boolean {
  if (file.size() === 0) return false;
  const database = new Database(file.openUntouched());
  try {
    // Without this, SQLite shows nothing of a file that was cut short.
    database.configure("PRAGMA writable_schema = ON");
    return !isOurs(database);
  } catch (error) {
    // This read takes no lock, so a cache that is being written can look
    // damaged. `claim` asks again, under a lock.
    return isNotDatabase(error);
  } finally {
    database.connection.close();
  }
}

/** Makes an empty file ours. Any process may repeat it, or finish it after a crash. */
function claim(file: SQLFile, database: Database): void {
  // This can only be the first write to a file.
  if (file.size() === 0) {
    database.configure(`PRAGMA auto_vacuum = ${INCREMENTAL}`);
  }
  if (!isOurs(database)) throw foreignFile(file.path);
  if (database.pragma("application_id") === 0) {
    database.configure(`PRAGMA application_id = ${APPLICATION_ID}`);
  }
  // With a write-ahead log, readers and the writer never wait for each other.
  // NORMAL syncs only at checkpoints, and still cannot corrupt the file.
  database.configure(
    "PRAGMA journal_mode = WAL",
    "PRAGMA synchronous = NORMAL",
  );
  // Without this, the row that a REPLACE removes fires no trigger.
  database.configure("PRAGMA recursive_triggers = ON");
  database.configure(...SCHEMA);
}

/**
 * Opens a cache file, and creates it if there is none.
 *
 * @throws {CodedError} `CONFIG_INVALID` if another program made the file.
 */
export function openDatabase(file: SQLFile, limits: SizeLimits): Database {
  if (looksForeign(file)) throw foreignFile(file.path);
  const database = new Database(file.open());
  try {
    claim(file, database);
    const checkpointPages = Math.floor(limits.logBytes / PAGE_BYTES / 2);
    database.configure(
      `PRAGMA cache_size = -${PAGE_CACHE_KIB}`,
      `PRAGMA max_page_count = ${limits.pages}`,
      `PRAGMA journal_size_limit = ${limits.logBytes}`,
      `PRAGMA wal_autocheckpoint = ${checkpointPages}`,
    );
    return database;
  } catch (error) {
    database.connection.close();
    throw error;
  }
}
