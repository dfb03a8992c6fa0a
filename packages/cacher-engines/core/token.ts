// Asking the system for each token would cost more than the call that needs it.
const pool = new BigUint64Array(256);
let used = pool.length;

/** 128 random bits as text. */
export function newToken(): string {
  if (used === pool.length) {
    crypto.getRandomValues(pool);
    used = 0;
  }
  return `${pool[used++].toString(32)}-${pool[used++].toString(32)}`;
}
