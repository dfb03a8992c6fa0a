/**
 * What the drivers share. Each driver has an entry point of its own.
 *
 * @module
 */
export { CodedError, type ErrorCode } from "@tundralibs/compat/runtime";
export {
  Budget,
  type LimitOptions,
  type Limits,
  outcomeUnknown,
  readLimits,
  timedOut,
  tooLarge,
} from "./limits.ts";
export { type Dialer, Link } from "./link.ts";
