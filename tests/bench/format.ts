/** Results as text. */

import type { RowResult, Score, Verdict } from "./measure.ts";

/** A number to three significant digits. */
export function figure(value: number): string {
  return value.toLocaleString("en", { maximumSignificantDigits: 3 });
}

/** Rounded down, so that a miss never prints as its target. */
export function times(ratio: number): string {
  const scale = ratio < 0.2 ? 1000 : 100;
  return `${figure(Math.floor(ratio * scale + 1e-9) / scale)}×`;
}

export function latency({ p50, p99 }: Score): string {
  return p50 === undefined ? "" : `${figure(p50)} / ${figure(p99!)}`;
}

/** Such as "2× met, 3× not yet". */
export function outcome(verdict: Verdict): string {
  const { ratio, stretch, atMost, reached, met } = verdict;
  if (met === undefined) return "no target";
  const target = atMost === undefined ? times(ratio!) : `at most ${atMost}`;
  const aim = stretch &&
    `; aim of ${times(stretch)} ${reached! >= stretch ? "met" : "missed"}`;
  return `${target} ${met ? "met" : "MISSED"}${aim ?? ""}`;
}

export function describeRow(row: RowResult): string {
  const line = (name: string, value: string, spread: string, rest: string) =>
    `  ${name.padEnd(30)}${value.padStart(12)}${spread.padStart(8)}  ${rest}`
      .trimEnd();
  return [
    `${row.name} [${row.runtime}]`,
    line("", row.unit, "range", "p50 / p99 µs"),
    ...row.scores.map((score) => {
      const { name, value, rounds } = score;
      const range = (Math.max(...rounds) - Math.min(...rounds)) / value;
      const spread = `${Math.round(range * 100)}%`;
      return line(name, figure(value), spread, latency(score));
    }),
    ...row.verdicts.map((verdict) => {
      const { best, reached } = verdict;
      const ratio = best ? `${times(reached!)} ${best}: ` : "";
      return `  => ${ratio}${outcome(verdict)}`;
    }),
  ].join("\n");
}
