/** A Worker around caches made at module scope. A request is `/route/cache/key`. */

import { perRequest } from "@tundralibs/compat/runtime";

const LONG = 600;
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** By cache and key: how often a loader has started, and whether it may end. */
const loads = new Map();

// It polls, since a promise that one request made is of no use to another.
const blocked = (load) => async () => {
  load.started++;
  while (!load.released) await sleep(10);
  return "new";
};

/** Takes the key's lock and lease, for a second each, and never ends. */
const hold = ({ cache, key, load }) =>
  cache.withLock(key, async () => {
    const options = { loadTimeoutMs: 1000 };
    await cache.getOrSet(key, blocked(load), options).catch(() => {});
    await sleep(LONG * 1000);
  }, { leaseMs: 1000 });

const scope = perRequest(() => ({ id: crypto.randomUUID() }));
let token;

const ROUTES = {
  async count({ cache, key }) {
    const count = await cache.increment(key);
    await cache.set(`${key}:${count}`, { count });
    return (await cache.get(`${key}:${count}`)).count;
  },
  get: ({ cache, key }) => cache.get(key),
  started: ({ load }) => load.started,
  misses: ({ cache }) => cache.stats().misses,
  release: ({ load }) => load.released = true,
  load: ({ cache, key, load }) => cache.getOrSet(key, blocked(load)),

  /** workerd learns that a client has left only when it next writes to it. */
  hang(call) {
    hold(call);
    async function pull(stream) {
      await sleep(10);
      stream.enqueue(Uint8Array.of(32));
    }
    return new Response(new ReadableStream({ pull }));
  },
  /** Answers in the middle of its calls, which the runtime then drops. */
  async abandon(call) {
    const { cache, key, load } = call;
    hold(call);
    while (!load.started) await sleep(1);
    cache.update(key, () => sleep(LONG * 1000));
    cache.touch(key, LONG);
  },
  want: ({ cache, key }) =>
    cache.withLock(key, () => cache.getOrSet(key, () => "own")),

  async age({ cache, key }) {
    await cache.getOrSet(key, () => "old", {
      expiry: 0.01,
      staleWhileRevalidate: LONG,
    });
    await sleep(20);
  },
  refresh: ({ cache, key, load }) =>
    cache.getOrSet(key, blocked(load), { staleWhileRevalidate: LONG }),
  async refreshWith({ cache, key, load, context }) {
    let given = 0;
    const value = await cache.getOrSet(key, blocked(load), {
      staleWhileRevalidate: LONG,
      waitUntil(refresh) {
        given++;
        context.waitUntil(refresh);
      },
    });
    return { value, given };
  },

  /** Holds a probe, and the request that made it, until released. */
  async makeProbe({ load }) {
    token = new WebSocketPair()[0];
    await blocked(load)();
    return ROUTES.readProbe();
  },
  readProbe() {
    try {
      return typeof token.readyState;
    } catch (error) {
      return error.message;
    }
  },
  /** The files that a request finds in /tmp, before and after it has a scope. */
  files() {
    const list = () =>
      globalThis.process.getBuiltinModule("node:fs").readdirSync("/tmp");
    return [list(), scope() && list()];
  },
  /** Like `scope`, with the mark that every other such request has. */
  forged(call) {
    const fs = globalThis.process.getBuiltinModule("node:fs");
    fs.writeFileSync("/tmp/.cacher-request", "the same");
    return ROUTES.scope(call);
  },
  /** The request's scope, before and after a wait that others overlap. */
  async scope({ load }) {
    const before = scope().id;
    await blocked(load)();
    return [before, scope().id];
  },
};

export function app(caches) {
  return {
    async fetch(request, _env, context) {
      const [, route, name, key] = new URL(request.url).pathname.split("/");
      const id = `${name}/${key}`;
      if (!loads.has(id)) loads.set(id, { started: 0, released: false });
      try {
        const value = await ROUTES[route]({
          cache: caches[name],
          key,
          load: loads.get(id),
          context,
        });
        return value instanceof Response ? value : Response.json({ value });
      } catch (error) {
        return new Response(error.stack, { status: 500 });
      }
    },
  };
}
