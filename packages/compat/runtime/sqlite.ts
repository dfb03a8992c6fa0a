// Opens SQLite files through `node:sqlite`, which is loaded at first use and
// out of sight of bundlers, so programs that never open one pay nothing.

import { CodedError } from "../util/errors.ts";
import { builtin, NODE_LIKE } from "./host.ts";

/** What a statement can be given. */
export type SQLValue = string | number | Uint8Array | null;

/** A prepared statement. */
export interface SQLStatement {
  /** Runs it, and counts the rows that it changed. */
  run(...values: SQLValue[]): { changes: number | bigint };
  /** Runs it, and gives its first row. */
  get(...values: SQLValue[]): unknown;
  /** Runs it, and gives every row. */
  all(...values: SQLValue[]): unknown[];
}

/**
 * A connection. Its calls are synchronous, and never wait for a lock.
 *
 * It leaves out `exec`, whose errors have no result code on Deno. Without the
 * code, a file that is only locked cannot be told from one that is unusable.
 */
export interface SQLConnection {
  /** Whether a transaction is open. */
  readonly isTransaction: boolean;
  /** Compiles one statement. */
  prepare(sql: string): SQLStatement;
  /** Closes it. */
  close(): void;
}

/** The place of a database on disk. */
export interface SQLFile {
  /** Its absolute path. */
  readonly path: string;
  /** Its size in bytes, which is 0 if it does not exist. */
  size(): number;
  /** Connects, and creates the file and its folders if need be. */
  open(): SQLConnection;
  /** Connects without changing the file, or recovering its journal. */
  openUntouched(): SQLConnection;
}

/**
 * The database at a path or a `file:` URL. It does no I/O.
 *
 * @throws {CodedError} `CONFIG_INVALID` for a bad URL, or on a runtime without SQLite.
 */
export function sqliteFile(location: string): SQLFile {
  if (!NODE_LIKE) {
    throw new CodedError(
      "CONFIG_INVALID",
      "SQLite needs Deno, Node or Bun: use another engine on this runtime",
    );
  }
  const fs = builtin<typeof import("node:fs")>("node:fs")!;
  const paths = builtin<typeof import("node:path")>("node:path")!;
  const urls = builtin<typeof import("node:url")>("node:url")!;
  let path: string;
  try {
    // With no base, "file:./a.db" would be read as "/a.db".
    const base = /^file:[^/]/i.test(location)
      ? urls.pathToFileURL("./")
      : undefined;
    path = /^file:/i.test(location)
      ? urls.fileURLToPath(new URL(location, base))
      : paths.resolve(location);
  } catch (error) {
    throw new CodedError(
      "CONFIG_INVALID",
      `path is not a usable file: URL. ${(error as Error).message}`,
    );
  }
  return {
    path,
    size: () => fs.statSync(path, { throwIfNoEntry: false })?.size ?? 0,
    open(): SQLConnection {
      fs.mkdirSync(paths.dirname(path), { recursive: true });
      return connect(path, false);
    },
    // Reading the header with `fs` would be simpler. But closing any descriptor
    // of a file drops every lock that this process holds on it, SQLite's too.
    openUntouched: () =>
      connectImmutable(urls.pathToFileURL(path).href) ?? connect(path, true),
  };
}

/** Gives `undefined` on Deno without `--allow-all`, which takes a URL for a path. */
function connectImmutable(url: string): SQLConnection | undefined {
  const { Deno } = globalThis as {
    Deno?: { permissions: { querySync(ask: object): { state: string } } };
  };
  // Deno would ask its user for access to that strange path.
  const reading = Deno?.permissions.querySync({ name: "read" });
  if (reading && reading.state !== "granted") return undefined;
  try {
    return connect(`${url}?immutable=1`, true);
  } catch {
    return undefined;
  }
}

function connect(location: string, readOnly: boolean): SQLConnection {
  const sqlite = builtin<typeof import("node:sqlite")>("node:sqlite");
  // Defensive mode would refuse to show the header of a file that was cut short.
  const options = { readOnly, defensive: !readOnly };
  if (sqlite) return new sqlite.DatabaseSync(location, options);
  throw new CodedError(
    "CONFIG_INVALID",
    "This runtime has no node:sqlite: upgrade it, or use another engine",
  );
}
