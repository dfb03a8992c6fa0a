import { CodedError } from "@tundralibs/compat/runtime";
import {
  Call,
  type Item,
  MAX_KEY_BYTES,
  type Reply,
  type Verb,
} from "@tundralibs/drivers/memcached/pipeline";
import { toSegment } from "./keys.ts";

/** Whoever decides whether a call's reply stands. */
export interface Referee {
  answered(call: KeyCall, reply: Reply): void;
  failed(error: CodedError): void;
}

/** A call on one key. Its reply counts only once its referee, if any, has vouched for it. */
export class KeyCall extends Call {
  readonly userKey: string;
  /** When its deadline began, by the connection's clock. */
  since = 0;
  /** The version that it was last sent under. */
  version = "0";
  /** For `cas`, the version that its id was read under. */
  onlyUnder?: string = undefined;
  referee?: Referee = undefined;

  constructor(verb: Verb, userKey: string, rest?: string, data?: string) {
    // Until it has its wire key, this one counts towards the queue's bytes.
    super(verb, userKey, rest, data);
    this.userKey = userKey;
  }

  /** Writes the wire key, under `prefix`. */
  address(prefix: string): this {
    this.prefix = prefix;
    this.key = toSegment(this.userKey, MAX_KEY_BYTES - prefix.length);
    return this;
  }

  override answer(reply: Reply): void {
    if (this.referee) this.referee.answered(this, reply);
    else this.settle(reply);
  }

  override fail(error: CodedError, sent: boolean): void {
    super.fail(error, sent);
    this.referee?.failed(error);
  }

  /** Gives the caller a `get`'s text, a `gets`'s revision too, or the status. */
  settle(reply: Reply): void {
    if (typeof reply !== "object" || reply instanceof CodedError) {
      return super.answer(reply);
    }
    const { value, cas } = reply as Item<string>;
    // CAS ids repeat after a restart, but the version does not.
    super.answer(
      this.verb === "get"
        ? value
        : { stored: value, revision: `${this.version}.${cas}` },
    );
  }

  /** Rejects a call that its referee is holding. */
  refuse(error: CodedError, mayHaveLanded: boolean): void {
    super.fail(error, mayHaveLanded);
  }
}
