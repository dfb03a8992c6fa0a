/** What a round of calls did, and when. */

/** One call on one instance. Times are ticks of the history's clock. */
export type Call = {
  name: string;
  instance: number;
  start: number;
  startMs: number;
  end: number;
  endMs: number;
  /** Whether it takes effect in call order among its instance's calls on the key. */
  ordered: boolean;
  /** Whether it took effect. `maybe` can also land at any later time. */
  effect: "yes" | "no" | "maybe";
  error?: Error & { code?: string; reason?: string };
};

/** A value that was offered to the cache. No two are alike. */
export type Write = {
  id: number;
  key: string;
  call: Call;
  tags: string[];
  /** An invalidation that starts after this tick must win, landed or not. */
  basedAt: number;
  /** For an update, the write that it changed. Only a tag of both can undo it. */
  parent?: Write;
  /** A loader's value: it need not be stored, and it replaces nothing. */
  loaded: boolean;
};

export type Read = { key: string; call: Call; value: unknown; at: number };
export type Count = { key: string; call: Call; by: number; total?: number };
/** With neither `key` nor `tag`, a clear. */
export type Invalidation = { call: Call; key?: string; tag?: string };

export class History {
  readonly calls: Call[] = [];
  readonly writes: Write[] = [];
  readonly reads: Read[] = [];
  readonly counts: Count[] = [];
  readonly invalidations: Invalidation[] = [];
  #ticks = 0;

  tick(): number {
    return ++this.#ticks;
  }

  begin(name: string, instance: number): Call {
    const call: Call = {
      name,
      instance,
      start: this.tick(),
      startMs: performance.now(),
      end: Infinity,
      endMs: Infinity,
      ordered: true,
      effect: "yes",
      error: undefined,
    };
    this.calls.push(call);
    return call;
  }

  end(call: Call, error?: Call["error"]): void {
    call.end = this.tick();
    call.endMs = performance.now();
    if (!error) return;
    call.error = error;
    // A batch can fail for one key and succeed for the others.
    const doubtful = error.code === "OUTCOME_UNKNOWN" ||
      call.name.endsWith("Many");
    call.effect = doubtful ? "maybe" : "no";
  }

  /** A new value for `key`. */
  offer(call: Call, key: string, more: Partial<Write> = {}) {
    const id = this.writes.length;
    const write = { id, key, call, tags: [], basedAt: Infinity, loaded: false };
    this.writes.push(Object.assign(write, more));
    return valueOf(write);
  }

  /** Notes what a call read. A miss is always allowed, so it needs no note. */
  saw(call: Call, key: string, value: unknown): void {
    if (value === undefined) return;
    this.reads.push({ key, call, value, at: this.tick() });
  }
}

export function valueOf({ id, key }: Write) {
  return { id, key, text: "é\r\n".repeat(id % 97 ? id % 5 : 500) };
}
