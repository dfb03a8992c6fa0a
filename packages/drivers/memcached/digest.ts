import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";

/** The SHA-256 of `bytes` in hexadecimal, to stand in for a key that is too long. */
export function digest(bytes: Uint8Array): string {
  return bytesToHex(sha256(bytes));
}
