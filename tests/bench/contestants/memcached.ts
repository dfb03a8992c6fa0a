/** The raw Memcached clients. Each is given JSON text, and its replies are parsed. */

import { promisify } from "node:util";
import { type Open, TTL } from "../worker/types.ts";
import { address, parse, peer } from "./peer.ts";

export const memcache: Open = async ({ servers, ca }) => {
  const { Memcache } = await peer("memcache");
  const tls = ca ? { ca } : undefined;
  const client = new Memcache({ nodes: servers.map(address), tls });
  await client.connect();
  return {
    get: (key) => client.get(key).then(parse),
    set: (key, value) => client.set(key, JSON.stringify(value), TTL),
  };
};

export const memjs: Open = async ({ servers }) => {
  const { Client } = (await peer("memjs")).default;
  const client = Client.create(servers.map(address).join(), {
    expires: TTL,
    timeout: 10,
  });
  return {
    get: (key) =>
      client.get(key).then(({ value }: { value: Uint8Array }) => parse(value)),
    set: (key, value) => client.set(key, JSON.stringify(value), {}),
  };
};

export const memcacheClient: Open = async ({ servers, ca }) => {
  const { MemcacheClient } = await peer("memcache-client");
  const client = new MemcacheClient({
    server: address(servers[0]),
    lifetime: TTL,
    noDelay: true,
    tls: ca ? { ca } : undefined,
  });
  // It encodes and parses JSON itself.
  return {
    get: (key) =>
      client.get(key).then((item?: { value: unknown }) => item?.value),
    set: (key, value) => client.set(key, value),
  };
};

export const memcached: Open = async ({ servers }) => {
  const { default: Memcached } = await peer("memcached");
  const client = new Memcached(servers.map(address), {
    poolSize: 10,
  });
  const [get, set] = [client.get, client.set].map((call) =>
    promisify(call).bind(client)
  );
  // It encodes and parses JSON itself.
  return { get, set: (key, value) => set(key, value, TTL) };
};
