import {
  type AbstractEngine,
  type CacheEvents,
  CacherEngineError,
} from "@tundralibs/cacher-engines";
import type { Attributes, Meter, Span, TelemetryOptions } from "./types.ts";

/** OpenTelemetry's `SpanStatusCode.ERROR`. */
const FAILED = 2;

// The SDK's default buckets are for milliseconds, and start at 5.
const BUCKETS = [1e-4, 5e-4, 0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1, 5, 10, 30];

const COUNTERS: [keyof CacheEvents, name: string, description: string][] = [
  ["hit", "hits", "Reads that found a fresh value"],
  ["miss", "misses", "Reads that found no fresh value"],
  ["load", "loads", "Loaders called"],
  ["stale", "stale", "Stale values served"],
  ["error", "errors", "Failures, whether rejected or worked around"],
  ["eviction", "evictions", "Entries dropped to make room"],
];

/** One call or load, as it is reported. */
export interface Operation {
  /** Such as `get`. */
  name: string;
  /** For both the span and the duration. */
  labels: Attributes;
  key?: unknown;
  /** More labels for the span, from the result. */
  describe?: (result: never) => Attributes;
}

/** Only our own codes: the name or code of another error can hold anything. */
function errorType(error: unknown): Attributes {
  const ours = error instanceof CacherEngineError;
  return { "error.type": ours ? error.reason ?? error.code : "_OTHER" };
}

/** The labels that say which cache. */
export function labelsOf(cache: AbstractEngine): Attributes {
  return { "cacher.name": cache.name, "cacher.engine": cache.Engine };
}

/** Writes to a tracer and a meter, whose failures never reach a caller. */
export class Recorder {
  /** Whether `instrument` has been undone. */
  stopped = false;
  readonly #options: TelemetryOptions;
  readonly #durations?: ReturnType<Meter["createHistogram"]>;
  #complained = false;

  constructor(options: TelemetryOptions) {
    this.#options = options;
    this.#durations = options.meter?.createHistogram("cacher.duration", {
      description: "How long calls and loads take",
      unit: "s",
      advice: { explicitBucketBoundaries: BUCKETS },
    });
  }

  /**
   * Counts a cache's events, and gives the functions that stop it. Observing
   * `stats()` instead would have the meter keep every namespace alive.
   */
  count(cache: AbstractEngine): (() => void)[] {
    const { meter } = this.#options;
    if (!meter) return [];
    const labels = labelsOf(cache);
    return COUNTERS.map(([event, name, description]) => {
      const options = { description, unit: `{${event}}` };
      const counter = meter.createCounter(`cacher.${name}`, options);
      return cache.on(event, (details) => {
        if (this.stopped) return;
        const type = "error" in details && errorType(details.error);
        this.#guard(() => counter.add(1, { ...labels, ...type }));
      });
    });
  }

  /** Calls `work` before returning, so that calls keep their order. */
  run<T>(operation: Operation, work: () => Promise<T>): Promise<T> {
    if (this.stopped) return work();
    const { tracer, recordKeys } = this.#options;
    const { name, labels, key } = operation;
    const attributes = recordKeys && typeof key === "string"
      ? { ...labels, "cacher.key": key }
      : labels;
    let result: Promise<T> | undefined;
    this.#guard(() =>
      tracer?.startActiveSpan(`cacher.${name}`, { attributes }, (span) => {
        result ??= this.#time(operation, work, span);
      })
    );
    return result ??= this.#time(operation, work);
  }

  async #time<T>(
    { labels, describe }: Operation,
    work: () => Promise<T>,
    span?: Span,
  ): Promise<T> {
    const start = performance.now();
    try {
      const result = await work();
      if (describe) {
        this.#guard(() => span?.setAttributes(describe(result as never)));
      }
      return result;
    } catch (error) {
      labels = { ...labels, ...errorType(error) };
      if (span) this.#guard(() => this.#fail(span, error));
      throw error;
    } finally {
      const seconds = (performance.now() - start) / 1000;
      this.#guard(() => this.#durations?.record(seconds, labels));
      this.#guard(() => span?.end());
    }
  }

  #fail(span: Span, error: unknown): void {
    span.setAttributes(errorType(error));
    span.setStatus({ code: FAILED });
    if (!this.#options.recordErrors) return;
    span.recordException(error instanceof Error ? error : String(error));
  }

  #guard(record: () => unknown): void {
    try {
      record();
    } catch (error) {
      if (this.#complained) return;
      this.#complained = true;
      console.error("The tracer or meter of a cache threw", error);
    }
  }
}
