import { readNumber, refuseUnknown } from "@tundralibs/compat/runtime";
import { checkKey, INVALID, MAX_BATCH } from "./arguments.ts";
import { isLive, readHead } from "./liveness.ts";
import { Pattern } from "./pattern.ts";
import type { Space } from "./space.ts";
import { each, type KeyPage } from "./store.ts";
import type { ScanOptions } from "./types.ts";

const SCAN_OPTIONS = ["cursor", "pattern", "count", "all"];
const COUNT = { min: 1, max: MAX_BATCH, whole: true };

/** One page of the keys that hold values. */
export function scan(
  space: Space,
  options: ScanOptions = {},
): Promise<KeyPage> {
  refuseUnknown("scan", options, SCAN_OPTIONS, INVALID);
  const { cursor = "0" } = options;
  checkKey(cursor, "cursor");
  const pattern = new Pattern(options.pattern ?? "*");
  const count = readNumber("count", options.count ?? 1000, COUNT, INVALID);
  space.require("keys", "scan");
  return space.order().hold([], {}, async () => {
    const page = await space.store.scan!(cursor, pattern.prefix, count);
    const keys = page.keys.filter((key) => pattern.matches(key));
    if (options.all) return { cursor: page.cursor, keys };
    const heads = await each(keys, (key) => readHead(space, key));
    const live = await each(heads, (head) => isLive(space, head));
    return { cursor: page.cursor, keys: keys.filter((_, i) => live[i]) };
  });
}

/** The keys that hold values, a page at a time. */
export async function* keys(
  page: (options: ScanOptions) => Promise<KeyPage>,
  pattern?: string,
): AsyncGenerator<string, void> {
  let cursor = "0";
  do {
    const next = await page({ cursor, pattern });
    yield* next.keys;
    cursor = next.cursor;
  } while (cursor !== "0");
}
