// What the tests of the namespaces share.
import assert from "node:assert/strict";
import cache from "@tundralibs/cacher/namespaces";

let made = 0;

/** A whole Redis configuration, under a name that no other test has. */
export function redisConfig({ url }, changes = {}) {
  return {
    name: `ns${++made}`,
    type: "redis",
    url,
    username: null,
    password: null,
    retry: { baseDelayMs: 10, maxDelayMs: 50, maxAttempts: 1000 },
    readyTimeoutMs: 10_000,
    commandTimeoutMs: 10_000,
    disableOfflineQueue: true,
    ...changes,
  };
}

export const onRedis = (server, changes?) =>
  cache.addNamespace(redisConfig(server, changes));
export const onMemcached = ({ url }) =>
  cache.addNamespace({
    name: `ns${++made}`,
    type: "memcached",
    url,
    commandTimeoutMs: 10_000,
  });
export const onNode = () =>
  cache.addNamespace({ name: `ns${++made}`, type: "node" });

export const summaryOf = ({ name }) =>
  cache.cacheNamespaces.find((one) => one.name === name);

export const fails = (promise, name, message = /./) =>
  assert.rejects(promise, { code: `CACHE_${name}`, message });
export const throws = (call, name) =>
  assert.throws(call, { code: `CACHE_${name}` });

export const RESET = {
  markerKey: "epoch:marker",
  generation: "release-2",
  guardKey: "epoch:guard",
  guardToken: "deployer",
};
export const CURRENT = {
  markerKey: RESET.markerKey,
  generation: RESET.generation,
};

/** Every key, by following the cursor. */
export async function allKeys(handle, options = {}) {
  const keys = new Set();
  let cursor = "0";
  do {
    const page = await handle.scan({ ...options, cursor });
    for (const key of page.keys) keys.add(key);
    cursor = page.cursor;
  } while (cursor !== "0");
  return [...keys].sort();
}
