import assert from "node:assert/strict";
import { test } from "node:test";
import { Ring } from "./ring.ts";
import vectors from "./ring.vectors.json" with { type: "json" };

for (const [layout, { servers, owners }] of Object.entries(vectors.layouts)) {
  const members = servers.split(",").map((server) => {
    const [host, port, weight] = server.split(":");
    return { host, port: Number(port), weight: Number(weight) };
  });
  const keys = Array.from(owners, (_, i) => `key:${i}`);

  test(`Ring places keys as libmemcached does, with ${layout}`, () => {
    const ring = new Ring(members);
    assert.equal(keys.map((k) => ring.locate(k).toString(36)).join(""), owners);
  });

  test(`Ring ignores the order of the list, with ${layout}`, () => {
    const reversed = members.toReversed();
    const [a, b] = [new Ring(members), new Ring(reversed)];
    for (const key of keys) {
      assert.equal(members[a.locate(key)], reversed[b.locate(key)]);
    }
  });
}
