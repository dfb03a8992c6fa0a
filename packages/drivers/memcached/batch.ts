import type { Command } from "./command.ts";

/** Commands formatted for one write, with adjacent reads merged. */
export class Batch {
  /** How many commands it holds. */
  count = 0;
  /** How many of them count towards sending it early. */
  sends = 0;
  /** Roughly how many bytes of values it holds. */
  size = 0;
  /** Roughly how many bytes of keys it holds. */
  keyBytes = 0;
  readonly #parts: (string | Uint8Array)[] = [];
  #text = "";
  #last?: Command;

  /** Appends a command. */
  add(command: Command): void {
    const { verb, key, data } = command;
    const last = this.#last;
    this.#last = command;
    this.count++;
    this.keyBytes += key.length + 1;
    command.joined = false;
    if (last?.verb === verb && (verb === "get" || verb === "gets")) {
      last.joined = true;
    } else {
      this.#text += last ? `\r\n${verb}` : verb;
    }

    if (command.wide) {
      this.#addBytes(" ", Uint8Array.from(key, (byte) => byte.charCodeAt(0)));
    } else if (key || command.prefix) {
      this.#text += " " + command.prefix + key;
    }
    this.#text += command.rest;

    if (data === undefined) return;
    this.size += data.length;
    if (typeof data === "string") this.#text += "\r\n" + data;
    else this.#addBytes("\r\n", data);
  }

  /** Ends the batch, and gives what to send. */
  finish(): (string | Uint8Array)[] {
    this.#parts.push(this.#text + "\r\n");
    return this.#parts;
  }

  #addBytes(before: string, bytes: Uint8Array): void {
    this.#parts.push(this.#text + before, bytes);
    this.#text = "";
  }
}
