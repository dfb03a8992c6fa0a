import assert from "node:assert/strict";
import { test } from "node:test";
import { readRedisSettings } from "./options.ts";

const at = (host, port = 6379) => ({ host, port });

test("each way of naming servers gives their addresses and login", () => {
  for (
    const [options, expected] of [
      [{ host: " Cache ", port: "7000", db: "2" }, {
        nodes: [at("cache", 7000)],
        db: 2,
      }],
      [{ host: "h", password: "p" }, {
        login: ["default", "p"],
        tls: undefined,
      }],
      [{ url: " REDIS://h/\r\n", username: null, password: null }, {
        login: undefined,
        db: 0,
      }],
      [{ url: "redis://u:p%40/#@x@[::1]:1/3" }, {
        nodes: [at("::1", 1)],
        login: ["u", "p@/#@x"],
        db: 3,
      }],
      [{ url: "redis://u:old@h", password: "new" }, { login: ["u", "new"] }],
      [{ url: new URL("rediss://h") }, { tls: { rejectUnauthorized: true } }],
      [{ url: "redis://h", cluster: "TRUE" }, {
        nodes: [at("h")],
        cluster: true,
      }],
      [{ host: "h", cluster: false }, { cluster: false }],
      [{ cluster: "a:1, b" }, { nodes: [at("a", 1), at("b")], cluster: true }],
      [{ cluster: [{ host: "a", port: 1 }] }, { nodes: [at("a", 1)] }],
      [{ sentinel: { name: "m", nodes: ["s"] } }, { nodes: [at("s", 26379)] }],
    ]
  ) {
    const settings = readRedisSettings(options);
    assert.deepEqual(settings, { ...settings, ...expected });
  }
});

test("options that are wrong or at odds are refused, without the password", () => {
  assert.throws(() => readRedisSettings({}), { code: "CONFIG_MISSING" });
  for (
    const [options, problem] of [
      [{ url: "http://:hunter2@h" }, /must look like/],
      [{ url: "redis://:hunter2@h/x" }, /must look like/],
      [{ url: "redis://:hunter2%@h" }, /stray/],
      [{ host: "redis://:hunter2@h" }, /not a URL/],
      [{ url: "rediss://h", ssl: false }, /asks for TLS/],
      [{ url: "redis://h/1", db: 2 }, /database 1/],
      [{ url: "redis://h", host: "h" }, /only one/],
      [{ cluster: ["a"], port: 1 }, /port goes with host/],
      [{ cluster: ["a"], db: 1 }, /only database 0/],
      [{ cluster: [] }, /at least one/],
      [{ sentinel: { nodes: ["s"] } }, /sentinel.name/],
      [{ host: "h", password: 5 }, /must be text/],
      [{ host: "h", retry: { maxAttempts: 0 } }, /retry.maxAttempts/],
      [{ host: "h", retry: { baseDelayMs: 2, maxDelayMs: 1 } }, /more than/],
    ]
  ) {
    assert.throws(() => readRedisSettings(options), (error) => {
      assert.match(error.message, problem);
      return error.code === "CONFIG_INVALID" && !/hunter2/.test(error.message);
    });
  }
});
