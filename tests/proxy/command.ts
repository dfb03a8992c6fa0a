/** Runs the `cacher-proxy` command for a test, on free loopback ports. */

import { Buffer } from "node:buffer";
import { connect } from "node:net";
import { USAGE } from "../../packages/cacher-proxy/settings.ts";
import { currentRuntime, startScript } from "../harness/runtimes.ts";

export const CLI = new URL(
  "../../packages/cacher-proxy/cli.ts",
  import.meta.url,
);

/** Keeps the machine's own variables from the proxy, and the proxy from its defaults. */
export const CLEAN_ENV = {
  ...Object.fromEntries(
    USAGE.match(/\b[A-Z][A-Z_]{3,}\b/g)!.map((name) => [name, undefined]),
  ),
  PORT: "0",
  UPSTREAM: "memory:",
};

export function launch(env, args = [], runtime = currentRuntime) {
  return startScript(runtime, CLI, { args, env: { ...CLEAN_ENV, ...env } });
}

/** The routes of the proxy at `url`. */
export function clientOf(url, usual = {}) {
  const send = (method, path, body?, headers = {}) =>
    fetch(url + path, { method, body, headers: { ...usual, ...headers } });
  const item = (method, key, body?, headers = {}) =>
    send(method, "/cache/item", body, {
      "X-MC-Key": Buffer.from(key).toString("base64"),
      ...headers,
    });
  const reply = async (pending) => {
    const response = await pending;
    const bytes = Buffer.from(await response.arrayBuffer());
    const { status, headers } = response;
    const isJSON = /json/.test(headers.get("content-type")) && bytes.length;
    const json = isJSON ? JSON.parse(String(bytes)) : undefined;
    return { status, headers, bytes, text: String(bytes), json };
  };
  return {
    url,
    send: (...request) => reply(send(...request)),
    get: (key) => reply(item("GET", key)),
    put: (key, value, headers?) => reply(item("PUT", key, value, headers)),
    delete: (key) => reply(item("DELETE", key)),
    getItems: (keys, query = "") =>
      reply(send("POST", `/cache/getitems${query}`, JSON.stringify(keys))),
    putItems: (items, query = "") =>
      reply(send("PUT", `/cache/items${query}`, JSON.stringify(items))),
  };
}

export async function startProxy(env, runtime = currentRuntime) {
  const child = await launch(env, [], runtime);
  const [, url] = await child.waitFor(/Listening on (\S+)\n/);
  return {
    ...clientOf(url),
    child,
    appEngineURL: /App Engine Memcache on (\S+)/.exec(child.stdout)?.[1],
    stop: () => child.stop(),
    [Symbol.asyncDispose]: () => child.stop(),
  };
}

/** A connection for requests that `fetch` cannot make, such as half of one. */
export function openSocket(url) {
  const { hostname, port } = new URL(url);
  const socket = connect(Number(port), hostname).setEncoding("latin1");
  const state = {
    received: "",
    closed: false,
    socket,
    write: (text) => socket.write(text),
    [Symbol.dispose]: () => socket.destroy(),
  };
  socket.on("data", (text) => state.received += text);
  socket.on("error", () => {}).on("close", () => state.closed = true);
  return state;
}
