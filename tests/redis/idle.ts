/** Opens every kind of connection but a subscription, and finalizes none. */
import process from "node:process";
import { openTiered, untilCopied } from "./tiers.ts";
import { RedisCacher } from "@tundralibs/cacher";

const options = { url: process.argv[2], retry: { maxAttempts: 100 } };
const cache = new RedisCacher("idle", options);
await cache.watchTransaction(["k"], (session) => session.multi().set("k", 1));
await cache.createSubscriber();
await untilCopied(openTiered("idle", options), "k", 1);
console.log("done");
