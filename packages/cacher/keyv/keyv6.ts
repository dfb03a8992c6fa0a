import { misconfigured } from "./adapting.ts";
import { type KeyvEntry, KeyvStoreBase } from "./base.ts";

/** A store for Keyv 6, which gives expiry as a time. */
export class Keyv6Store extends KeyvStoreBase {
  /** Tells Keyv to use this store directly, with absolute expiry. */
  readonly capabilities: { expires: true } = { expires: true };

  /**
   * Stops Keyv 5, which reads this, and whose lifetimes would be taken for
   * times in 1970.
   *
   * @throws {CacherEngineError} `CONFIG_INVALID`.
   */
  protected get opts(): unknown {
    throw misconfigured("Keyv 5 cannot use a Keyv6Store: use a Keyv5Store");
  }

  /** Writes a value until the Unix time `expires`, in milliseconds, or for ever. */
  async set(key: string, value: unknown, expires?: number): Promise<boolean> {
    await this._write([{ key, value, expires }]);
    return true;
  }

  /** Writes values, each with its own expiry. */
  setMany(entries: KeyvEntry[]): Promise<boolean[]> {
    return this._write(entries);
  }

  /** Removes values, and says of each key whether it held one. */
  deleteMany(keys: string[]): Promise<boolean[]> {
    return this._remove(keys);
  }
}
