import assert from "node:assert/strict";
import { test } from "node:test";
import { newToken } from "./token.ts";

test("tokens stay whole and distinct across refills of their pool", () => {
  const tokens = Array.from({ length: 1000 }, newToken);
  assert.equal(new Set(tokens).size, 1000);
  for (const token of tokens) assert.match(token, /^[\w+/]{24}$/);
});
