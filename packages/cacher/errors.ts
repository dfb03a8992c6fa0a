/**
 * What every call rejects with.
 *
 * @module
 */
export {
  CacherEngineError,
  CacherError,
  type CacherErrorCode,
  type CacherErrorReason,
} from "@tundralibs/cacher-engines";
