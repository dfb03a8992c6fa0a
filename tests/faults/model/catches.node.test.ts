/** The model can fail: each of these wrong caches is caught, for the right reason. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { MemoryCacher } from "@tundralibs/cacher/engines";
import { playRound } from "./round.ts";

const turn = () => new Promise((resolve) => setTimeout(resolve));

/** What each does wrong, what the model must say, and the calls that differ. */
const WRONG = {
  "ignores clear": [/after clear/, () => ({ async clear() {} })],
  "ignores tags": [
    /after invalidateTags/,
    () => ({ async invalidateTags() {} }),
  ],
  "deletes after it has returned": [/after delete /, (real) => ({
    delete: (key) => Promise.resolve(void turn().then(() => real.delete(key))),
  })],
  "lets a read overtake a write": [/after set /, (real) => ({
    set: (...write) => turn().then(() => real.set(...write)),
  })],
  "keeps copies that others cannot reach": [
    /get .* after /,
    (real, kept = {}) => ({
      get: async (key) => kept[key] ??= await real.get(key),
    }),
  ],
  "answers with another key's value": [/never written/, (real) => ({
    getMany: async (keys) => (await real.getMany(keys)).reverse(),
  })],
  "stores a load whatever happened meanwhile": [
    /value of getOrSet.* after /,
    (real) => ({
      async getOrSet(key, load, { tags }) {
        const value = await load();
        return real.set(key, value, { tags }).then(() => value);
      },
    }),
  ],
  "writes when add says it did not": [/which was not stored/, (real) => ({
    add: (...write) => real.set(...write).then(() => false),
  })],
  "replays an increment": [/increment .* not \d/, (real) => ({
    increment: (...call) =>
      real.increment(...call).then(() => real.increment(...call)),
  })],
  "counts with get and set": [
    /increment .* (not \d|as another did)/,
    (real) => ({
      async increment(key, by) {
        const total = (await real.get(key) ?? 0) + by;
        return real.set(key, total).then(() => total);
      },
    }),
  ],
  "fails for no reason": [/touch .* failed/, () => ({
    touch: () => Promise.reject(new TypeError("x is undefined")),
  })],
};

for (const [fault, [complaint, change]] of Object.entries(WRONG)) {
  test(`the model catches a cache that ${fault}`, async () => {
    const root = new MemoryCacher("wrong");
    const caches = [0, 1, 2].map(() =>
      Object.assign(root.namespace(root.name), change(root))
    );
    for (let seed = 0; seed < 100; seed++) {
      const { wrong } = await playRound({ seed, caches, lossless: true });
      if (wrong.some((line) => complaint.test(line))) return;
    }
    assert.fail(`100 rounds gave no complaint like ${complaint}`);
  });
}
