// Asking the system each time would cost more than the call that needs them.
const pool = new BigUint64Array(256);
let used = pool.length;

/** 64 random bits. */
export function randomUint64(): bigint {
  if (used === pool.length) {
    crypto.getRandomValues(pool);
    used = 0;
  }
  return pool[used++];
}

/** 128 random bits as text. */
export function newToken(): string {
  return `${randomUint64().toString(32)}-${randomUint64().toString(32)}`;
}
