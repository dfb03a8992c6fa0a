import { builtin, cloudflare, RUNTIME } from "./host.ts";

interface Scope {
  /** Reading its state throws in any request but the one that made it. */
  token: { readonly readyState: number };
  /** Its request's mark, which spares probing the scopes that have another. */
  mark?: string;
  values: Map<object, { busy?: boolean }>;
  usedAt: number;
}

declare const WebSocketPair: new () => Record<0, Scope["token"]>;

// Nothing says when a request ends, and without marks each scope kept costs every
// new request a failed probe. An idle request that loses its scope connects again.
const IDLE_SCOPES = 32;
const ABANDONED_MS = 60_000;
const MARK_FILE = "/tmp/.cacher-request";

let marks = 0;
let scopes: Scope[] = [];
let probeWorks = true;

function isCurrent(scope: Scope): boolean {
  try {
    return scope.token.readyState >= 0;
  } catch {
    return false;
  }
}

/** With Node compatibility, each request has a `/tmp` of its own, in memory. */
function markRequest(): string | undefined {
  try {
    const fs = builtin<typeof import("node:fs")>("node:fs");
    if (fs?.existsSync(MARK_FILE)) return fs.readFileSync(MARK_FILE, "utf8");
    fs?.writeFileSync(MARK_FILE, String(++marks));
    return fs && String(marks);
  } catch {
    // At older compatibility dates, its functions only throw.
    return undefined;
  }
}

function isBusy(scope: Scope): boolean {
  return Date.now() - scope.usedAt < ABANDONED_MS &&
    [...scope.values.values()].some((value) => value.busy);
}

function switchScope(): void {
  const mark = markRequest();
  const index = scopes.findIndex((scope) =>
    scope.mark === mark && isCurrent(scope)
  );
  if (index >= 0) return void scopes.unshift(...scopes.splice(index, 1));
  scopes = scopes.filter((scope, age) => age < IDLE_SCOPES || isBusy(scope));
  const token = new WebSocketPair()[0];
  scopes.unshift({ token, mark, values: new Map(), usedAt: 0 });
  if (!probeWorks) queueMicrotask(() => scopes = []);
}

function currentScope(): Scope {
  if (!scopes[0] || !isCurrent(scopes[0])) switchScope();
  scopes[0].usedAt = Date.now();
  return scopes[0];
}

/**
 * Reports that a socket reached the wrong request. The probe is observed
 * behaviour, not documented; without it a scope lasts for one batch of calls.
 */
export function distrustScopes(): void {
  probeWorks = false;
  scopes = [];
}

/**
 * Makes a getter for something that Workers forbids requests to share, such as
 * a socket, a timer or a pending promise. Elsewhere there is one value in all.
 * While a value's `busy` is true, its request is sure to get it again.
 */
export function perRequest<T extends object>(create: () => T): () => T {
  if (RUNTIME !== "workerd") {
    let value: T | undefined;
    return () => value ??= create();
  }
  return () => {
    const { values } = currentScope();
    if (!values.has(create)) values.set(create, create());
    return values.get(create) as T;
  };
}

/** On Workers, keeps the request open until `work` settles. */
export function keepAlive(work: Promise<unknown>): void {
  if (RUNTIME !== "workerd") return;
  cloudflare<{ waitUntil(work: Promise<unknown>): void }>("workers")
    .then(({ waitUntil }) => waitUntil(work))
    // The work goes on regardless, for as long as the request does.
    .catch(() => {});
}
