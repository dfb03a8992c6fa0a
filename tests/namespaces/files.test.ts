import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import fs from "node:fs";
import { join, relative, resolve } from "node:path";
import { afterEach, test } from "node:test";
import { pathToFileURL } from "node:url";
import cache from "@tundralibs/cacher/namespaces";
import * as fc from "fast-check";
import { freePort, temporaryFolder, until } from "../harness/servers.ts";
import { fails, onNode, onRedis, summaryOf } from "./setup.ts";

const folder = temporaryFolder();
let made = 0;
afterEach(() => cache.closeNamespace());

function file(contents) {
  const path = join(folder, `file ${++made}.txt`);
  fs.writeFileSync(path, contents);
  return path;
}

/** Reads until the cache answers, which it does once the file has been still for a moment. */
async function cached(path, encoding?, name = "MicroCODE") {
  const { hits } = summaryOf({ name });
  let contents;
  await until(async () => {
    contents = await cache.fileRead(path, encoding);
    return summaryOf({ name }).hits > hits;
  });
  return contents;
}

test("text and bytes come from the cache as readFile gives them", async () => {
  const bytes = Buffer.from([0xef, 0xbb, 0xbf, ...Array(256).keys()]);
  const path = file(bytes);
  for (
    const encoding of [
      "utf8",
      undefined,
      "base64",
      { encoding: "UTF-8" },
      "latin1",
      null,
    ]
  ) {
    assert.deepEqual(
      await cached(path, encoding),
      fs.readFileSync(path, encoding),
    );
  }
  (await cache.fileRead(path)).fill(0);
  const { misses } = summaryOf({ name: "MicroCODE" });
  assert.deepEqual(await cache.fileRead(pathToFileURL(path)), bytes);
  assert.equal(
    await cache.fileRead(relative(".", path), "utf8"),
    bytes.toString(),
  );
  assert.equal(summaryOf({ name: "MicroCODE" }).misses, misses);
});

test("a change by someone else is seen at once", async () => {
  const path = file("old");
  fs.utimesSync(path, 1000, 1000);
  await cached(path, "utf8");
  fs.writeFileSync(path, "new");
  fs.utimesSync(path, 1000, 1000);
  assert.equal(await cached(path, "utf8"), "new");
  fs.renameSync(file("two"), path);
  assert.equal(await cached(path, "utf8"), "two");
  fs.rmSync(path);
  await assert.rejects(cache.fileRead(path, "utf8"), { code: "ENOENT" });
});

test("changes within one tick of the file system's clock are seen", async () => {
  const path = file("");
  for (let i = 1000; i < 1300; i++) {
    fs.writeFileSync(path, String(i));
    assert.equal(await cache.fileRead(path, "utf8"), String(i));
  }
});

test("a link that is pointed elsewhere is followed", async () => {
  const [first, second, link] = [
    file("one"),
    file("two"),
    join(folder, "link"),
  ];
  fs.symlinkSync(first, link);
  await cached(link, "utf8");
  fs.rmSync(link);
  fs.symlinkSync(second, link);
  assert.equal(await cache.fileRead(link, "utf8"), "two");
});

test("fileWrite updates the disk and the cache, and fileDrop only the cache", async () => {
  const path = join(folder, "written");
  await cache.fileWrite(path, "é");
  assert.deepEqual((await cache.cacheListAll()).map(({ key }) => key), [
    cache.fileMakeKey(path),
  ]);
  assert.equal(await cached(path, "utf8"), "é");
  await cache.fileWrite(path, "ff00", "hex");
  assert.deepEqual(await cache.fileRead(path), Buffer.from([255, 0]));
  await cache.fileWrite(path, new Uint8Array([1, 2, 3]).subarray(1));
  assert.deepEqual([await cache.fileDrop(path), await cache.fileDrop(path)], [
    1,
    0,
  ]);
  await fails(cache.fileWrite(path, { a: 1 }), "INVALID_VALUE");
  await fails(cache.fileWrite(path, "text", "klingon"), "INVALID_OPTIONS");
  await fails(cache.fileRead(undefined), "INVALID_KEY");
  assert.deepEqual(fs.readFileSync(path), Buffer.from([2, 3]));
});

test("different paths have different keys, and each is a valid key", async () => {
  assert.equal(cache.fileGetRoot(), resolve("."));
  const step = fc.constantFrom(
    "a",
    "A",
    "b",
    "/",
    "..",
    ":",
    "_",
    "_003a",
    " ",
    ".",
    "\\",
    "é",
    "\ud800",
    "x".repeat(200),
  );
  const paths = [
    ...await fc.sample(fc.array(step, { minLength: 1, maxLength: 6 }), {
      seed: 5,
      numRuns: 3000,
    }),
  ].map((steps) => resolve(steps.join("")));
  const keys = paths.map((path) => cache.fileMakeKey(path));
  assert.equal(new Set(keys).size, new Set(paths).size);
  assert.equal(await cache.cacheDrop(keys), 0);
  assert.equal(
    cache.fileMakeKey("a/../b.txt"),
    cache.fileMakeKey(resolve("b.txt")),
  );
});

test("files live in the current namespace if it is local, and never on Redis", async () => {
  const path = file("text");
  const local = onNode();
  cache.cacheNamespace = local.name;
  assert.equal(await cached(path, "utf8", local.name), "text");
  const remote = onRedis({ url: `redis://127.0.0.1:${await freePort()}` });
  cache.cacheNamespace = remote.name;
  assert.equal(await cached(path, "utf8"), "text");
  assert.equal(remote.status, "IDLE");
});

test("a file over 5 MiB, or any while the cache is off, is read but not kept", async () => {
  const large = Buffer.alloc(5 * 1024 * 1024 + 1, "x");
  assert.ok(large.equals(await cache.fileRead(file(large))));
  assert.deepEqual(await cache.cacheListAll(), []);
  await cache.cacheOff("MicroCODE");
  assert.equal(await cache.fileRead(file("text"), "utf8"), "text");
  assert.deepEqual(await cache.cacheListAll(), []);
});
