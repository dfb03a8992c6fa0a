import { cloudflare, RUNTIME } from "./host.ts";

interface Scope {
  /** Reading its state throws in any request but the one that made it. */
  token: { readonly readyState: number };
  values: Map<object, { busy?: boolean }>;
  usedAt: number;
}

declare const WebSocketPair: new () => Record<0, Scope["token"]>;

// Nothing says when a request ends, and each scope kept costs every new request
// a failed probe. An idle request that loses its scope just connects again.
const IDLE_SCOPES = 32;
const ABANDONED_MS = 60_000;

let scopes: Scope[] = [];
let probeWorks = true;

function isCurrent(scope: Scope): boolean {
  try {
    return scope.token.readyState >= 0;
  } catch {
    return false;
  }
}

function isBusy(scope: Scope): boolean {
  return Date.now() - scope.usedAt < ABANDONED_MS &&
    [...scope.values.values()].some((value) => value.busy);
}

function currentScope(): Scope {
  const index = scopes.findIndex(isCurrent);
  if (index > 0) scopes.unshift(...scopes.splice(index, 1));
  if (index < 0) {
    scopes = scopes.filter((scope, age) => age < IDLE_SCOPES || isBusy(scope));
    const token = new WebSocketPair()[0];
    scopes.unshift({ token, values: new Map(), usedAt: 0 });
    if (!probeWorks) queueMicrotask(() => scopes = []);
  }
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
