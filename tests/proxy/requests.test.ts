// Authentication, limits and bad requests, through each runtime's own HTTP server.

import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { after, test } from "node:test";
import { gzipSync } from "node:zlib";
import { until } from "../harness/servers.ts";
import { readJson } from "../harness/workspace.ts";
import { ROOT } from "../harness/tools.ts";
import { clientOf, openSocket, startProxy } from "./command.ts";

const LIMIT = 100_000;
const basic = (login) => `Basic ${Buffer.from(login).toString("base64")}`;
const LOGIN = basic("ada:sé:cret");

const anonymous = await startProxy({
  AUTH_USER: "ada",
  AUTH_PASS: "sé:cret",
  MAX_BODY_BYTES: `${LIMIT}`,
  MAX_BATCH: "3",
});
const proxy = clientOf(anonymous.url, { Authorization: LOGIN });
after(() => anonymous.stop());

function refused({ status, json }, expected, pattern) {
  assert.equal(status, expected);
  assert.deepEqual(Object.keys(json.error), ["code", "message"]);
  assert.match(json.error.message, pattern);
}

function startPut(key, framing) {
  const socket = openSocket(proxy.url);
  socket.write(
    `PUT /cache/item HTTP/1.1\r\nHost: localhost\r\nAuthorization: ${LOGIN}\r\n` +
      `X-MC-Key: ${btoa(key)}\r\n${framing}\r\n\r\n`,
  );
  return socket;
}

test("GET / names the package and its version", async () => {
  const { name, version } = readJson(ROOT, "packages/cacher-proxy/deno.json");
  assert.deepEqual((await anonymous.send("GET", "/")).json, { name, version });
});

test("every /cache route needs the login, and no other does", async () => {
  const items = [{ key: "locked", value: "v" }];
  const wrong = [
    "ada:sé:cre",
    "ada:sé:cretada:sé:cret",
    "Ada:sé:cret",
    "ada:",
    "",
  ];
  for (const Authorization of [...wrong.map(basic), "Bearer x", "Basic !"]) {
    const stranger = clientOf(proxy.url, { Authorization });
    refused(await stranger.put("locked", "v"), 401, /password/);
  }
  for (
    const reply of [
      await anonymous.get("locked"),
      await anonymous.delete("locked"),
      await anonymous.getItems(["locked"]),
      await anonymous.putItems(items),
      await anonymous.send("PUT", "/CACHE/%69tems/", JSON.stringify(items)),
    ]
  ) {
    refused(reply, 401, /password/);
    assert.match(reply.headers.get("www-authenticate"), /^Basic realm=/);
  }
  const lower = clientOf(proxy.url, { Authorization: LOGIN.replace("B", "b") });
  assert.equal((await lower.get("locked")).status, 404);
  for (const path of ["/", "/stats", "/metrics"]) {
    assert.equal((await anonymous.send("GET", path)).status, 200);
  }
});

test("X-MC-Key is Base64 of any kind, and nothing else", async () => {
  const get = (key) =>
    proxy.send(
      "GET",
      "/cache/item",
      undefined,
      key === undefined ? {} : { "X-MC-Key": key },
    );
  await proxy.put("?>?~", "v");
  for (const key of ["Pz4/fg==", "Pz4/fg", "Pz4_fg"]) {
    assert.equal((await get(key)).text, "v");
  }
  for (
    const key of [undefined, "", "user:1", "A", "====", btoa("k".repeat(8193))]
  ) {
    refused(await get(key), 400, /X-MC-Key/);
  }
});

test("a bad lifetime stores nothing", async () => {
  for (const exp of ["-1", "soon", "60s", "0x10", "1e400", "NaN"]) {
    refused(await proxy.put("exp", "v", { "X-MC-Exp": exp }), 400, /X-MC-Exp/);
  }
  assert.equal((await proxy.get("exp")).status, 404);
});

test("a malformed batch is 400 and stores nothing", async () => {
  const good = { key: "good", value: "v" };
  for (
    const [item, pattern] of [
      [null, /item at index 1/],
      [["k", "v"], /item at index 1/],
      [{ value: "v" }, /key at index 1/],
      [{ key: "", value: "v" }, /key at index 1/],
      [{ key: "\ud800", value: "v" }, /key at index 1/],
      [{ key: "é".repeat(4097), value: "v" }, /key at index 1/],
      [{ key: "k" }, /value at index 1/],
      [{ key: "k", value: { a: 1 } }, /value at index 1/],
      [{ key: "k", value: "\ud800" }, /value at index 1/],
      [{ key: "k", value: "v", exp: -1 }, /exp at index 1/],
      [{ key: "k", value: "v", exp: true }, /exp at index 1/],
      [{ key: "k", value: "v", ttl: 60 }, /"ttl" but no "exp"/],
    ]
  ) refused(await proxy.putItems([good, item]), 400, pattern);
  refused(await proxy.putItems([good], "?encoding=base64"), 400, /not Base64/);
  refused(await proxy.putItems([good], "?encoding=hex"), 400, /encoding/);
  refused(await proxy.getItems(["k", 1]), 400, /key at index 1/);
  const latin1 = Buffer.from('[{"key":"good","value":"é"}]', "latin1");
  for (const body of ["", "[", "{}", "null", latin1, "[".repeat(LIMIT)]) {
    refused(await proxy.send("PUT", "/cache/items", body), 400, /JSON/);
    refused(await proxy.send("POST", "/cache/getitems", body), 400, /JSON/);
  }
  assert.equal((await proxy.get("good")).status, 404);
});

test("bodies are read whatever their type, compressed or not", async () => {
  const body =
    '\ufeff[\r\n{"key": "typed", "value": "v", "exp": null}\r\n]\r\n';
  const form = { "Content-Type": "application/x-www-form-urlencoded" };
  assert.equal(
    (await proxy.send("PUT", "/cache/items", body, form)).status,
    200,
  );
  assert.equal((await proxy.get("typed")).text, "v");
  const gzip = { "Content-Encoding": "gzip" };
  await proxy.put("typed", gzipSync("inflated"), gzip);
  refused(await proxy.put("typed", "plain", gzip), 400, /Content-Encoding/);
  refused(
    await proxy.put("typed", "v", { "Content-Encoding": "br" }),
    415,
    /gzip/,
  );
  refused(
    await proxy.put("typed", gzipSync(Buffer.alloc(50 * LIMIT)), gzip),
    413,
    /limit/,
  );
  assert.equal((await proxy.get("typed")).text, "inflated");
});

test("the limits are exact", async () => {
  assert.equal((await proxy.put("limit", "v".repeat(LIMIT))).status, 200);
  refused(await proxy.put("limit", "v".repeat(LIMIT + 1)), 413, /100000 bytes/);
  assert.equal((await proxy.getItems(["a", "b", "c"])).status, 200);
  refused(await proxy.getItems(["a", "b", "c", "d"]), 413, /limit is 3/);
  refused(
    await proxy.putItems(Array(4).fill({ key: "a", value: "v" })),
    413,
    /limit is 3/,
  );
});

test("a body declared too large is 413 before any of it is sent", async () => {
  using socket = startPut("declared", "Content-Length: 100000000");
  await until(() => socket.received.includes("REQUEST_TOO_LARGE"));
  assert.match(socket.received, /^HTTP\/1.1 413/);
});

test("a chunked body is stored whole, or refused once it passes the limit", async () => {
  using fits = startPut("chunked", "Transfer-Encoding: chunked");
  fits.write("1\r\na\r\n2\r\nbc\r\n4\r\ndefg\r\n0\r\n\r\n");
  await until(() => fits.received.includes('{"result":true}'));
  using endless = startPut("chunked", "Transfer-Encoding: chunked");
  endless.write(`1000\r\n${"v".repeat(4096)}\r\n`.repeat(25));
  await until(() => endless.received.includes("REQUEST_TOO_LARGE"));
  assert.equal((await proxy.get("chunked")).text, "abcdefg");
});

const count = async (route, status) => {
  const { text } = await proxy.send("GET", "/metrics");
  const line =
    `cacher_proxy_requests_total{route="${route}",status="${status}"} `;
  return Number(text.split(line)[1]?.split("\n")[0] ?? 0);
};

test("a body that is cut short stores nothing", async () => {
  for (
    const framing of [
      "Content-Length: 10",
      "Content-Length: 90000",
      "Transfer-Encoding: chunked",
    ]
  ) {
    const before = await count("PUT /cache/item", 400);
    {
      using socket = startPut("cut", `${framing}\r\nExpect: 100-continue`);
      await until(() => socket.received.includes("100 Continue"));
      socket.write("1\r\na\r\n");
      await proxy.get("cut");
    }
    await until(async () => await count("PUT /cache/item", 400) > before);
  }
  assert.equal((await proxy.get("cut")).status, 404);
});

test("other paths and methods say what there is", async () => {
  refused(await proxy.send("GET", "/nowhere"), 404, /GET \/cache\/item/);
  refused(await proxy.send("POST", "/rpc_http", ""), 404, /no such route/);
  const reply = await proxy.send("POST", "/cache/item", "v");
  refused(reply, 405, /GET, PUT, DELETE/);
  assert.equal(reply.headers.get("allow"), "GET, PUT, DELETE");
  assert.equal((await proxy.send("GET", "/Stats/?x=1")).status, 200);
  assert.equal((await proxy.send("HEAD", "/stats")).status, 200);
});

test("/metrics counts requests and reads in Prometheus's format", async () => {
  const read = async () => {
    const { text, headers } = await proxy.send("GET", "/metrics");
    assert.match(headers.get("content-type"), /^text\/plain; version=0.0.4/);
    const samples = text.trimEnd().split("\n").filter((line) =>
      !/^# (HELP|TYPE) \w+ \S/.test(line)
    );
    return Object.fromEntries(samples.map((line) => {
      const [, name, value] =
        /^cacher_proxy_(\w+(?:\{(?:\w+="[^"]*",?)+\})?) ([\d.e-]+)$/.exec(line);
      return [name, Number(value)];
    }));
  };
  await proxy.put("counted", "v");
  const before = await read();
  await proxy.getItems(["counted", "absent", "missing"]);
  const now = await read();
  const route = 'route="POST /cache/getitems"';
  for (
    const [name, rise] of [
      [`requests_total{${route},status="200"}`, 1],
      [`request_duration_seconds_bucket{${route},le="+Inf"}`, 1],
      [`request_duration_seconds_count{${route}}`, 1],
      ['reads_total{result="hit"}', 1],
      ['reads_total{result="miss"}', 2],
    ]
  ) assert.equal(now[name] - before[name], rise, name);
});

test("none of that is logged as a fault", () => {
  assert.doesNotMatch(anonymous.child.stderr, /\bat .*:\d+/);
  assert.ok(anonymous.child.running);
});
