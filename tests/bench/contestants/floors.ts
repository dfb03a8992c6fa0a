/** Contestants that are no caches. Each does one part of the work, to show what that part costs. */

import { Buffer } from "node:buffer";
import { once } from "node:events";
import { connect } from "node:net";
import process from "node:process";
import { type Client, type Open, type Setup, TTL } from "../worker/types.ts";
import { parse } from "./peer.ts";

/** `JSON.stringify` into a `Map`, and `JSON.parse` out of it. */
export const json: Open = () => {
  const map = new Map<string, string>();
  const get = (key: string) => parse(map.get(key));
  const set = (key: string, value: unknown) =>
    Boolean(map.set(key, JSON.stringify(value)));
  return {
    get,
    set,
    delete: (key) => map.delete(key),
    add: (key, value) => !map.has(key) && set(key, value),
    swap: (key, value) => get(key) !== undefined && set(key, value),
    increment(key) {
      const count = Number(map.get(key) ?? 0) + 1;
      set(key, count);
      return count;
    },
  };
};

/** Commands, each with the length of its reply. */
type Protocol = {
  get(key: string, bytes: number): [string, number];
  set(key: string, text: string, bytes: number): [string, number];
};

/**
 * Sends real commands and counts the bytes of their replies. It parses nothing: a get hands out
 * the object that was stored.
 */
async function bare(
  { servers }: Setup,
  protocol: Protocol,
): Promise<Partial<Client>> {
  const stored = new Map<string, { value: unknown; bytes: number }>();
  const waiting: { end: number; resolve(): void }[] = [];
  let [outgoing, expected, received] = ["", 0, 0];
  const socket = connect({ ...servers[0], noDelay: true });
  socket.on("data", ({ length }) => {
    received += length;
    while (waiting[0]?.end <= received) waiting.shift()!.resolve();
    if (received > expected) throw new Error("A reply was too long");
  });
  await once(socket, "connect");

  const flush = () => {
    socket.write(outgoing);
    outgoing = "";
  };
  const send = ([command, length]: [string, number], result: unknown) =>
    new Promise((resolve) => {
      if (!outgoing) process.nextTick(flush);
      outgoing += command;
      waiting.push({ end: expected += length, resolve: () => resolve(result) });
    });
  return {
    get(key) {
      const { value, bytes } = stored.get(key)!;
      return send(protocol.get(key, bytes), value);
    },
    set(key, value) {
      const text = JSON.stringify(value);
      const bytes = Buffer.byteLength(text);
      stored.set(key, { value, bytes });
      return send(protocol.set(key, text, bytes), true);
    },
  };
}

export const memcachedSocket: Open = (setup) =>
  bare(setup, {
    get: (key, bytes) => [
      `get ${key}\r\n`,
      `VALUE ${key} 0 ${bytes}\r\n\r\nEND\r\n`.length + bytes,
    ],
    set: (key, text, bytes) => [
      `set ${key} 0 ${TTL} ${bytes}\r\n${text}\r\n`,
      "STORED\r\n".length,
    ],
  });

const bulk = (text: string, bytes = text.length) => `$${bytes}\r\n${text}\r\n`;

export const redisSocket: Open = (setup) =>
  bare(setup, {
    get: (key, bytes) => [
      `*2\r\n${bulk("GET")}${bulk(key)}`,
      bulk("", bytes).length + bytes,
    ],
    set: (key, text, bytes) => [
      `*4\r\n${bulk("SETEX")}${bulk(key)}${bulk(`${TTL}`)}${bulk(text, bytes)}`,
      "+OK\r\n".length,
    ],
  });
