import type { Word, Words } from "@tundralibs/drivers/redis";

// Each is sent whole, with EVAL. They are short, and the retry that EVALSHA
// needs after NOSCRIPT would land behind later calls.
function lua(source: string): string {
  return source.trim().replace(/\s+/g, " ");
}

/** For each key: nil, "" for another type, or its header and one more byte. */
export const HEADS: string = lua(`
  local heads = {}
  for i, key in ipairs(KEYS) do
    local kind = redis.call('TYPE', key).ok
    local head = kind == 'string' and redis.call('GETRANGE', key, 0, 0)
    if head == '~' then
      local last, cut = 255
      repeat
        head = redis.call('GETRANGE', key, 0, last)
        cut = head:find('\\n.')
        last = #head > last and last * 8
      until cut or not last
      head = head:sub(1, (cut or 0) + 1)
    end
    heads[i] = head or kind ~= 'none' and ''
  end
  return heads
`);

/** Adds ARGV[1], stopping at 0. The rest is the lifetime of a new counter. */
export const COUNT: string = lua(`
  local old = redis.call('GET', KEYS[1])
  if old and not (old:find('^%d+$') and tonumber(old) < 2^53) then return end
  local total = math.max(0, (old or 0) + ARGV[1])
  if total >= 2^53 then return end
  local digits = string.format('%.0f', total)
  if old then redis.call('SET', KEYS[1], digits, 'KEEPTTL')
  else redis.call('SET', KEYS[1], digits, unpack(ARGV, 2)) end
  return total
`);

/** Runs the command in ARGV on the key, and says whether there is one. */
export const ON_ANY: string = lua(`
  redis.call(ARGV[1], KEYS[1], unpack(ARGV, 2))
  return redis.call('EXISTS', KEYS[1])
`);

/** The same for a key with no header. Gives nil if it has one. */
export const IF_BARE: string = lua(`
  if redis.pcall('GETRANGE', KEYS[1], 0, 0) == '~' then return end
  ${ON_ANY}
`);

/** `SET` with ARGV, whose lifetime is only for a new key. */
export const SET_KEEPING_TTL: string = lua(`
  if redis.call('EXISTS', KEYS[1]) == 0 then
    return redis.call('SET', KEYS[1], unpack(ARGV))
  end
  return redis.call('SET', KEYS[1], ARGV[1], 'KEEPTTL')
`);

const IF_EQUAL = lua(`
  if redis.call('GET', KEYS[1]) == ARGV[1] then
    return redis.call(ARGV[2], KEYS[1], unpack(ARGV, 3))
  end
`);

/** Runs `command`, with `key` as its first argument, if the key holds `old`. */
export function ifEqual(key: Word, old: Word, ...command: Word[]): Word[] {
  return ["EVAL", IF_EQUAL, "1", key, old, ...command];
}

/** `SET`, with the words after its key, if the key holds `old`. */
export function setIfEqual(key: Word, old: Word, rest: Word[]): Words {
  return (server) =>
    server.setIfEqual
      ? ["SET", key, ...rest, "IFEQ", old]
      : ifEqual(key, old, "SET", ...rest);
}

/** Deletes the key if it holds `old`. */
export function deleteIfEqual(key: Word, old: Word): Words {
  return ({ deleteIfEqual: native }) => {
    if (native === "DELEX") return [native, key, "IFEQ", old];
    return native ? [native, key, old] : ifEqual(key, old, "UNLINK");
  };
}
