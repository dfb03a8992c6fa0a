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

const TOKEN_LENGTH = 24;
let tokens = "";

/** 144 random bits as text. */
export function newToken(): string {
  tokens ||= btoa(
    Reflect.apply(
      String.fromCharCode,
      undefined,
      crypto.getRandomValues(new Uint8Array(128 * TOKEN_LENGTH * 3 / 4)),
    ),
  );
  const token = tokens.slice(0, TOKEN_LENGTH);
  tokens = tokens.slice(TOKEN_LENGTH);
  return token;
}
