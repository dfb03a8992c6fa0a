/**
 * Preloaded by Deno before an example from the docs: rewrites the addresses that it uses, so that
 * the example itself runs as written. Deno's permissions allow only the rewritten addresses.
 */

import { Server, Socket } from "node:net";

const HOST = "127.0.0.1";
const LOCAL = ["localhost", HOST, "::1", "[::1]"];

/** `ports` leads from a port in the docs to a test server; `spare` is for the example's own. */
const { ports, spare }: { ports: Record<number, number>; spare: number[] } =
  JSON.parse(
    Deno.env.get("CACHER_TEST_PORTS")!,
  );

function destination(host = "localhost", port: unknown): number {
  const target = LOCAL.includes(host) && ports[Number(port)];
  if (target) return target;
  // Throwing would not do: a cache may treat that as an outage and carry on.
  console.error(
    `No test server stands for ${host}:${port}. Use localhost, or mark it "ts check".`,
  );
  Deno.exit(1);
}

function listenOn(port: unknown): number {
  const free = spare.pop()!;
  return ports[Number(port)] = ports[free] = free;
}

const isFunction = (value: unknown) => typeof value === "function";

// deno-lint-ignore no-explicit-any
type Arguments = any[];

const { connect } = Socket.prototype;
Socket.prototype.connect = function (...given: Arguments) {
  // net.connect() passes its arguments on as one array.
  const [first, ...rest] = given.flat();
  const options = typeof first === "object"
    ? first
    : { port: first, host: rest.find((x) => typeof x === "string") };
  const port = destination(options.host, options.port);
  return Reflect.apply(connect, this, [
    { ...options, host: HOST, port },
    rest.find(isFunction),
  ]);
};

const { listen } = Server.prototype;
Server.prototype.listen = function (...given: Arguments) {
  const port = listenOn(given[0]?.port ?? given[0]);
  return Reflect.apply(listen, this, [port, HOST, given.find(isFunction)]);
};

const { serve } = Deno;
Object.defineProperty(Deno, "serve", {
  value(...given: Arguments) {
    const options = isFunction(given[0]) ? {} : given[0];
    const address = { hostname: HOST, port: listenOn(options.port ?? 8000) };
    return serve(
      { ...options, ...address },
      given.find(isFunction) ?? options.handler,
    );
  },
});

const { fetch } = globalThis;
globalThis.fetch = (input, init) => {
  const request = new Request(input, init);
  const url = new URL(request.url);
  url.host = `${HOST}:${destination(url.hostname, url.port)}`;
  return fetch(url, request);
};
