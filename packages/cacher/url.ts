import { misconfigured } from "./checks.ts";
import { CacherEngineError } from "./errors.ts";

/** An engine's name and options, as a URL gives them. */
export interface EngineAddress {
  /** The name that `Cacher.create` takes. */
  engine: "MEMORY" | "MEMCACHED" | "REDIS";
  /** The options that it takes. */
  options: Record<string, unknown>;
}

// The URL class refuses a list of hosts.
const SHAPE =
  /^(?<scheme>[a-z]+):(?:\/\/(?:(?<login>.*)@)?(?<hosts>[^/?#]*))?(?<path>[^?#]*)(?:\?(?<query>[^#]*))?$/is;

// The URL is never shown: it may hold a password.
function refuse(problem: string): never {
  throw misconfigured(`The cache URL ${problem}`);
}

function readLogin(login?: string): Record<string, string> {
  if (login === undefined) return {};
  const [username, ...password] = login.split(":");
  try {
    return {
      username: decodeURIComponent(username),
      password: decodeURIComponent(password.join(":")),
    };
  } catch {
    refuse('has a stray "%" in its username or password: write it as "%25"');
  }
}

/**
 * Reads `memory:`, `memcached://`, `memcacheds://`, `redis://` or `rediss://`.
 * Memcached takes a comma-separated fleet, and query parameters are options.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { readURL } from "@tundralibs/cacher";
 *
 * assert.deepEqual(readURL("memory:?maxSize=16"), {
 *   engine: "MEMORY",
 *   options: { maxSize: "16" },
 * });
 * ```
 *
 * @throws {CacherEngineError} `CONFIG_MISSING` or `CONFIG_INVALID`.
 */
export function readURL(url: string | URL): EngineAddress {
  const text = String(url ?? "").trim();
  if (!text) {
    throw new CacherEngineError("CONFIG_MISSING", {
      message: 'A cache URL is required, such as "memory:"',
    });
  }
  const { scheme = "", login, hosts, path, query } = SHAPE.exec(text)?.groups ??
    {};
  // Read as a login, options would be sent to whatever host follows their "@".
  if (login && /\?\w+=/.test(login)) {
    refuse(
      'has an "@" after "?name=": write "@" in an option as "%40", or "?" in a password as "%3F"',
    );
  }
  const options = Object.fromEntries(new URLSearchParams(query));
  switch (scheme.toLowerCase()) {
    case "memory":
      return { engine: "MEMORY", options };
    case "memcached":
    case "memcacheds":
      if (!hosts || path.length > 1) {
        refuse('must look like "memcached://host:11211", with no path');
      }
      return {
        engine: "MEMCACHED",
        options: {
          ...options,
          ...readLogin(login),
          ...scheme.length > "memcached".length && { ssl: true },
          servers: hosts,
        },
      };
    case "redis":
    case "rediss": {
      const end = query === undefined ? undefined : -query.length - 1;
      return {
        engine: "REDIS",
        options: { ...options, url: text.slice(0, end) },
      };
    }
    default:
      refuse(
        "must start with memory:, memcached://, memcacheds://, redis:// or rediss://",
      );
  }
}
