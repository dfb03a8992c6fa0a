import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { lruContainer } from "../memory/container.ts";
import { NodeCacheContainer } from "./container.ts";

const call = fc.tuple(
  fc.constantFrom("get", "peek", "set", "set", "set", "delete", "clear"),
  fc.constantFrom("__proto__", "toString", "constructor", "", "0", ":", "a"),
  fc.record({ bytes: fc.integer({ min: 1, max: 6 }) }),
);

test("it keeps and evicts what lru-cache would", () => {
  fc.assert(
    fc.property(fc.array(call, { minLength: 20, maxLength: 60 }), (calls) => {
      const [ours, theirs] = [
        (...args) => new NodeCacheContainer(...args),
        lruContainer,
      ].map((make) => {
        const log = [];
        const slots = make(12, (key) => log.push(`evicted ${key}`));
        for (const [method, key, slot] of calls) {
          if (method === "get" || method === "peek") {
            log.push(slots[method](key));
          } else slots[method](key, slot);
          log.push([...slots.keys()].sort());
        }
        return log;
      });
      assert.deepEqual(ours, theirs);
    }),
    { seed: 1, numRuns: 200 },
  );
});
