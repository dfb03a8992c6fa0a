/** Runs a row, and judges it against its targets. */

import type { Context, Row, Runner, Sample, Target } from "./row.ts";
import { percentile } from "./statistics.ts";

export type Pace = { warmMs: number; roundMs: number; rounds: number };

/** The medians of a contestant's rounds. */
export type Score = Sample & { name: string; rounds: number[] };

export type Verdict = Omit<Target, "against"> & {
  /** The best of those that the target names. */
  best?: string;
  /** How many times better ours is than `best`. */
  reached?: number;
  /** Absent if the target sets no figure. */
  met?: boolean;
};

export type RowResult = {
  name: string;
  runtime: string;
  unit: string;
  headline: boolean;
  /** Ours first. */
  scores: Score[];
  verdicts: Verdict[];
};

/** Rejects, naming the contestant, if one fails or gives a wrong result. */
export async function measure(
  row: Row,
  context: Context,
  { warmMs, roundMs, rounds }: Pace,
): Promise<RowResult> {
  const { name, contestants, unit = "calls/s", headline = false } = row;
  const blame = (i: number) => (error: Error) => {
    throw new Error(`${contestants[i].name}: ${error.message}`);
  };
  const starting = contestants.map((c, i) => c.start(context).catch(blame(i)));
  const samples: Sample[][] = contestants.map(() => []);
  try {
    const runners: Runner[] = await Promise.all(starting);
    const play = (i: number, ms: number) =>
      runners[i].round(ms).catch(blame(i));
    for (const i of runners.keys()) await play(i, warmMs);
    for (let round = 0; round < rounds; round++) {
      // Each round starts with another contestant, so that no place in the order is always ours.
      for (const turn of runners.keys()) {
        const i = (turn + round) % runners.length;
        samples[i].push(await play(i, roundMs));
      }
    }
  } finally {
    await Promise.allSettled(starting.map(async (r) => (await r).stop()));
  }
  const scores = contestants.map(({ name }, i) => score(name, samples[i]));
  return {
    name,
    runtime: row.runtime ?? context.runtime,
    unit,
    headline,
    scores,
    verdicts: row.targets.flatMap((target) => judge(target, scores, unit)),
  };
}

function score(name: string, samples: Sample[]): Score {
  const median = (field: keyof Sample) =>
    percentile(samples.map((sample) => sample[field]!), 0.5);
  return {
    name,
    value: median("value"),
    p50: median("p50"),
    p99: median("p99"),
    rounds: samples.map(({ value }) => value),
  };
}

/** Gives no verdict if all those that the target names were left out of the run. */
function judge(
  { against, ...target }: Target,
  [ours, ...others]: Score[],
  unit: string,
): Verdict[] {
  if (!against) return [{ ...target, met: ours.value <= target.atMost! }];
  const rivals = others.filter(({ name }) => against.includes(name));
  if (rivals.length === 0) return [];
  const [{ best, reached }] = rivals.map(({ name, value }) => ({
    best: name,
    reached: unit.endsWith("/s") ? ours.value / value : value / ours.value,
  })).sort((a, b) => a.reached - b.reached);
  const met = target.ratio === undefined ? undefined : reached >= target.ratio;
  return [{ ...target, best, reached, met }];
}
