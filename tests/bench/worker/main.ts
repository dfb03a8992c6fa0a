/** A contestant's process. It reads a job and then the length of each round, and answers each. */

import { writeFileSync } from "node:fs";
import process from "node:process";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import type { Sample } from "../row.ts";
import { Data } from "./data.ts";
import { drive, type Timing } from "./drive.ts";
import { startRelay } from "./relay.ts";
import type { Job } from "./types.ts";
import { type Work, WORKS } from "./works.ts";

async function profiled<T>(file: string, task: () => Promise<T>): Promise<T> {
  const { Session } = await import("node:inspector/promises");
  const session = new Session();
  session.connect();
  await session.post("Profiler.enable");
  await session.post("Profiler.setSamplingInterval", { interval: 250 });
  await session.post("Profiler.start");
  const result = await task();
  const { profile } = await session.post("Profiler.stop");
  writeFileSync(file, JSON.stringify(profile));
  session.disconnect();
  return result;
}

async function prepare(job: Job): Promise<(ms: number) => Promise<Sample>> {
  const { load, profile } = job;
  const relay = load.roundTrips ? await startRelay(job.servers[0]) : undefined;
  if (relay) job.servers = [relay.address];
  const { [job.open]: open } = await import(pathToFileURL(job.module).href);
  const cache = await open(job);
  const work: Work = await WORKS[load.work](cache, new Data(job), load);
  let last: Timing | undefined;

  return async (ms) => {
    await work.before?.();
    if (relay) relay.trips = 0;
    const round = () => drive(work, load.inFlight, ms, last);
    last = await (profile ? profiled(profile, round) : round());
    const { calls, p50, p99 } = last;
    const sample = relay
      ? { value: Math.round(relay.trips / calls * 10) / 10 }
      : { value: calls / last.ms * 1000, p50, p99 };
    await work.after?.(calls);
    return sample;
  };
}

let round: ((ms: number) => Promise<Sample>) | undefined;
createInterface(process.stdin).on("close", () => process.exit()).on(
  "line",
  async (line) => {
    try {
      const message = JSON.parse(line);
      const answer = round ? await round(message) : {};
      round ??= await prepare(message);
      console.log(JSON.stringify(answer));
    } catch (error) {
      console.error(error);
      process.exit(1);
    }
  },
);
