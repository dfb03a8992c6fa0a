/**
 * TCP and TLS on Deno, Node, Bun and Workers.
 *
 * @module
 */
export { type Address, formatAddress, readAddress } from "./address.ts";
export { dial } from "./dial.ts";
export { forBacklog, type NodeTLSOptions, nodeTLSOptions } from "./node.ts";
export type { DialOptions, Socket } from "./socket.ts";
export {
  type EngineSSLOptions,
  type FileTLS,
  type InlineTLS,
  readTLS,
  type TLSSettings,
  type WorkersSSLOptions,
} from "./tls.ts";
