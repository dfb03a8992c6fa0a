import assert from "node:assert/strict";
import { test } from "node:test";
import { Batch } from "./batch.ts";
import { Call } from "./call.ts";
import { toExptime } from "./command.ts";

const NOW = 1_800_000_000;
const DAY = 86_400;

for (
  const [rule, seconds, expected] of [
    ["leaves 0 as never", 0, 0],
    ["never rounds down to never", 0.001, 1],
    ["leaves 30 days relative", 30 * DAY, 30 * DAY],
    ["makes a longer time absolute", 30 * DAY + 0.5, NOW + 30 * DAY + 1],
    ["stops at the last second that the server counts", 1e12, 2 ** 31 - 1],
  ] as const
) {
  test(`toExptime() ${rule}`, () => {
    assert.equal(toExptime(seconds, NOW * 1000), expected);
  });
}

test("Batch merges adjacent reads of one kind, and nothing else", () => {
  const batch = new Batch();
  for (
    const call of [
      new Call("get", "a"),
      new Call("get", "b"),
      new Call("gets", "c"),
      new Call("set", "a", " 0 0 1", "x"),
      new Call("get", "a"),
      new Call("version"),
    ]
  ) batch.add(call);
  assert.deepEqual(batch.finish(), [
    "get a b\r\ngets c\r\nset a 0 0 1\r\nx\r\nget a\r\nversion\r\n",
  ]);
});
