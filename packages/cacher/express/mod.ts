/**
 * Stores for express-session and express-rate-limit, on any engine.
 *
 * @module
 */
export { type RateLimitCount, RateLimitStore } from "./rate-limit.ts";
export {
  createSessionStore,
  type SessionStoreExtras,
  type SessionStoreOptions,
} from "./session-store.ts";
