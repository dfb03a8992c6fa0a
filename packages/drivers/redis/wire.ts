import { Buffer } from "node:buffer";
import { encodeWTF8 } from "@tundralibs/compat/runtime";

/** One argument of a command: well-formed text, or bytes. */
export type Word = string | Uint8Array;

/** Any string as a word. Two different strings give two different words. */
export function toWord(text: string): Word {
  return text.isWellFormed() ? text : encodeWTF8(text);
}

/** The string that {@linkcode toWord} made these bytes of. */
export function fromWord(word: Uint8Array): string {
  const bytes = Buffer.from(word.buffer, word.byteOffset, word.length);
  let text = "";
  let from = 0;
  for (let at = -1; (at = bytes.indexOf(0xed, at + 1)) >= 0;) {
    if (bytes[at + 1] >> 5 !== 0b101 || bytes[at + 2] >> 6 !== 0b10) continue;
    const unit = 0xd000 | (bytes[at + 1] & 0x3f) << 6 | bytes[at + 2] & 0x3f;
    text += bytes.toString("utf8", from, at) + String.fromCharCode(unit);
    from = at + 3;
  }
  return text + bytes.toString("utf8", from);
}

// Well below the longest string that an engine allows.
const MAX_TEXT = 1 << 20;

/** Commands as RESP, in as few pieces as can be. */
export class Wire {
  readonly #parts: Word[] = [];
  #text = "";

  /** Adds a command. */
  add(words: readonly Word[]): void {
    let text = `${this.#text}*${words.length}\r\n`;
    for (const word of words) {
      if (typeof word === "string" && text.length < MAX_TEXT) {
        text += `$${Buffer.byteLength(word)}\r\n${word}\r\n`;
      } else {
        this.#parts.push(`${text}$${Buffer.byteLength(word)}\r\n`, word);
        text = "\r\n";
      }
    }
    this.#text = text;
  }

  /** All that was added. */
  finish(): Word[] {
    this.#parts.push(this.#text);
    return this.#parts;
  }
}
