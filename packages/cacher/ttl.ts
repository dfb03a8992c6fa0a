/** An engine's `ttl` as Redis gives it: whole units, -1 for never, -2 for no key. */
export function toRedisTTL(
  seconds: number | undefined,
  unitMs: number,
): number {
  if (seconds === undefined) return -2;
  if (seconds === Infinity) return -1;
  return Math.max(1, Math.ceil(Math.round(seconds * 1000) / unitMs));
}
