// SQLiteCacher and its file: options, files that are not ours, locks and space.

import assert from "node:assert/strict";
import {
  copyFileSync,
  existsSync,
  readdirSync,
  readFileSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, resolve } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { SQLiteCacher } from "@tundralibs/cacher/engines";
import { sqliteFile } from "@tundralibs/compat/runtime";
import { until } from "../harness/servers.ts";
import { ask, MIB, newPath, onDisk, open, range } from "./setup.ts";

const ROWS = "SELECT count(*) FROM entries";
const filled = (length, size, prefix = "") =>
  range(length).map((i) => [prefix + i, "x".repeat(size)]);

test("the first call creates the file and its folders, and entries survive a restart", async () => {
  const path = join(dirname(newPath()), "new folder", "a#b?c%20.db");
  const cache = open(path);
  await cache.finalize();
  assert.equal(existsSync(dirname(path)), false);
  cache.set("k", new Date(5), { tags: ["t"] });
  await cache.finalize();
  assert.deepEqual(readdirSync(dirname(path)), ["a#b?c%20.db"]);
  const url = pathToFileURL(path);
  for (const spelling of [url, url.href, ` ${path}\r\n`]) {
    await using again = open(spelling, { maxSize: " 8 " });
    assert.deepEqual(await again.get("k"), new Date(5));
  }
});

test("a file: URL with no slash is relative to the working folder", () => {
  for (const url of ["file:./cache.db", "FILE:cache.db"]) {
    assert.equal(sqliteFile(url).path, resolve("cache.db"));
  }
});

test("a bad option is refused at construction", () => {
  for (
    const [options, code, message] of [
      [undefined, "CONFIG_MISSING", /needs a path/],
      [{ path: " " }, "CONFIG_MISSING", /needs a path/],
      [{ path: ":memory:" }, "CONFIG_INVALID", /MemoryCacher/],
      [{ path: 5 }, "CONFIG_INVALID", /but is 5/],
      [{ path: "a\0b" }, "CONFIG_INVALID", /NUL/],
      [{ path: "~/cache.db" }, "CONFIG_INVALID", /only a shell expands/],
      [{ path: "sqlite:cache.db" }, "CONFIG_INVALID", /another URL/],
      [{ path: "file://host/cache.db" }, "CONFIG_INVALID", /file: URL/],
      [{ path: new URL("redis://host") }, "CONFIG_INVALID", /file: URL/],
      [{ path: "a", maxSize: 0 }, "CONFIG_INVALID", /maxSize must be/],
      [{ path: "a", file: "b" }, "CONFIG_INVALID", /no option "file"/],
    ]
  ) {
    assert.throws(() => new SQLiteCacher("app", options), { code, message });
  }
});

function foreignDatabase(path, sql) {
  const database = new DatabaseSync(path);
  database.exec(
    `${sql}; CREATE TABLE entries (a); INSERT INTO entries VALUES (1)`,
  );
  return database;
}

for (
  const [kind, make] of Object.entries({
    "text": (path) => writeFileSync(path, "Dear diary\n".repeat(500)),
    "one byte": (path) => writeFileSync(path, "x"),
    "another database": (path) => foreignDatabase(path, "").close(),
    "a database that was cut short": (path) => {
      foreignDatabase(path, "").close();
      writeFileSync(path, readFileSync(path).subarray(0, 4096));
    },
    "a database whose program crashed": (path) => {
      const live = newPath();
      const database = foreignDatabase(live, "PRAGMA journal_mode = WAL");
      for (const end of ["", "-wal"]) copyFileSync(live + end, path + end);
      database.close();
    },
  })
) {
  test(`a file that is ${kind} is refused, and untouched`, async () => {
    const path = newPath();
    const folder = dirname(path);
    make(path);
    const contents = () =>
      readdirSync(folder).map((
        name,
      ) => [name, readFileSync(join(folder, name))]);
    const before = contents();
    const cache = open(path);
    const refusal = { code: "CONFIG_INVALID", message: /not a Cacher cache/ };
    await assert.rejects(cache.set("k", 1), refusal);
    await assert.rejects(cache.clear(), refusal);
    await cache.finalize();
    assert.deepEqual(contents(), before);
  });
}

test("a path that cannot be opened fails with the path and the cause", async () => {
  const path = newPath();
  writeFileSync(path, "");
  for (const bad of [dirname(path), join(path, "below a file.db")]) {
    await using cache = open(bad);
    await assert.rejects(cache.get("k"), (error) => {
      assert.equal(error.code, "CONNECTION_FAILED");
      return error.message.includes(bad);
    });
  }
  await using empty = open(path);
  await empty.set("k", 1);
});

test("a damaged cache says what to do, and getOrSet still gives a value", async () => {
  const path = newPath();
  await using cache = open(path);
  cache.on("error", () => {});
  await cache.setMany(filled(500, 100));
  await cache.finalize();
  writeFileSync(path, readFileSync(path).fill(7, 4096));
  await assert.rejects(cache.get("1"), /malformed.*delete it/);
  assert.equal(await cache.getOrSet("1", () => "loaded"), "loaded");
});

test("while another connection holds the lock, reads go on and writes wait without blocking", async () => {
  const path = newPath();
  await using patient = open(path);
  await using hasty = open(path, { timeoutMs: 100 });
  await hasty.set("k", "old");
  const holder = new DatabaseSync(path);
  holder.exec("BEGIN IMMEDIATE");
  const read = patient.get("k");
  const writes = range(1500).map((i) => patient.set("k", i));
  const after = patient.get("k");
  assert.equal(await read, "old");
  const late = await Promise.allSettled(
    range(3).map((i) => hasty.set(`${i}`, 1)),
  );
  for (const { reason } of late) {
    assert.equal(reason.code, "CONNECTION_TIMEOUT");
  }
  assert.equal(await hasty.get("k"), "old");
  holder.close();
  await Promise.all(writes);
  assert.equal(await after, 1499);
  assert.equal(await hasty.has("0"), false);
});

const CREATION_STEPS = [
  "PRAGMA auto_vacuum = INCREMENTAL",
  "PRAGMA application_id = 0x43616368",
  "PRAGMA journal_mode = WAL",
];

for (const done of range(CREATION_STEPS.length + 1)) {
  test(`a call waits for a connection that is ${done} steps into creating the file`, async () => {
    const path = newPath();
    const creator = new DatabaseSync(path);
    for (const step of CREATION_STEPS.slice(0, done)) creator.exec(step);
    creator.exec("BEGIN IMMEDIATE");
    await using patient = open(path);
    await using hasty = open(path, { timeoutMs: 20 });
    const written = patient.set("k", 1);
    await assert.rejects(hasty.get("k"), { code: "CONNECTION_TIMEOUT" });
    creator.close();
    await written;
    assert.equal(await hasty.get("k"), 1);
  });
}

test("a batch that keeps SQLite busy for longer than timeoutMs still succeeds", async () => {
  await using cache = open(newPath(), { timeoutMs: 1 });
  await cache.setMany(filled(8000, 10));
  assert.equal(await cache.get("7999"), "x".repeat(10));
});

test("a write that SQLite refuses does not fail the others of its tick", async () => {
  const path = newPath();
  await using cache = open(path);
  await cache.init();
  const other = new DatabaseSync(path);
  other.exec(`CREATE TRIGGER refuse BEFORE INSERT ON entries
    WHEN new.key = 'app:bad' BEGIN SELECT RAISE(ABORT, 'refused'); END`);
  other.close();
  const ends = await Promise.allSettled([
    cache.increment("n"),
    cache.set("bad", 1),
    cache.increment("n"),
  ]);
  assert.deepEqual(ends.map((end) => end.value ?? end.reason.code), [
    1,
    "OPERATION_FAILED",
    2,
  ]);
});

test("the file stays within maxSize, and keeps the newest entries", async () => {
  const path = newPath();
  await using cache = open(path, { maxSize: 2 });
  for (const [round, size] of [50, 3000, 200, 100_000, 700].entries()) {
    const entries = filled(
      Math.min(5000, Math.ceil(3 * MIB / size)),
      size,
      `${round}.`,
    );
    await cache.namespace(`tenant ${round}`).setMany(entries);
    await cache.setMany(entries.slice(-5));
    assert.equal(await cache.has(entries.at(-5)[0]), true);
    assert.ok(onDisk(path) <= 2.05 * MIB, `${onDisk(path)} bytes`);
  }
  assert.ok(ask(path, "SELECT sum(length(value)) FROM entries") > MIB);
});

test("a full file keeps the tag of its newest entries", async () => {
  await using cache = open(newPath(), { maxSize: 2 });
  for (const round of range(20)) {
    const entries = filled(40, 5000, `${round}.`);
    await cache.setMany(entries.slice(0, 20), { tags: ["t"] });
    await cache.setMany(entries.slice(20), { tags: ["t"] });
    const found = await cache.getMany(entries.map(([key]) => key));
    assert.equal(found.filter(Boolean).length, 40, `in round ${round}`);
  }
});

test("expired entries make room before any live one is evicted", async () => {
  await using cache = open(newPath(), { maxSize: 2 });
  await cache.set("oldest", 1);
  await cache.setMany(filled(100, 10_000), { expiry: 0.05 });
  await until(async () => !await cache.has("99"));
  await cache.setMany(filled(100, 10_000, "new"));
  assert.equal(await cache.get("oldest"), 1);
  assert.equal(cache.stats().evictions, 0);
});

test("expired rows that nobody reads are reclaimed, and their space is given back", async () => {
  const path = newPath();
  await using cache = open(path);
  await cache.setMany(filled(5000, 500), { expiry: 0.5 });
  await until(async () => {
    await cache.set("k", 1);
    return ask(path, ROWS) === 1;
  });
  await cache.finalize();
  assert.ok(onDisk(path) < MIB / 4, `${onDisk(path)} bytes`);
});

test("a lower maxSize shrinks the file at the next write", async () => {
  const path = newPath();
  await using large = open(path);
  await large.setMany(filled(600, 10_000));
  await large.finalize();
  await using small = open(path, { maxSize: 2 });
  await small.setMany(filled(30, 10_000, "new"));
  assert.deepEqual(await Promise.all(["0", "599"].map((k) => small.has(k))), [
    false,
    true,
  ]);
  await small.finalize();
  assert.ok(statSync(path).size <= 1.5 * MIB);
});
