/** What the peers' contestants share. */

import type { Address } from "../worker/types.ts";

/** Imports a peer when it is opened, so that a process holds only the one that it measures. */
// deno-lint-ignore no-explicit-any
export function peer(name: string): Promise<any> {
  return import(name);
}

export const address = ({ host, port }: Address): string => `${host}:${port}`;

/** Reads what a raw client gives: text, a buffer of text, or nothing. */
export function parse(text?: { toString(): string } | null): unknown {
  return text == null ? undefined : JSON.parse(text.toString());
}
