/** A client of App Engine's protocol, for what Go's SDK never sends. */

import { Buffer } from "node:buffer";
import { decode, encode } from "../../packages/cacher-proxy/rpc/messages.ts";

/** `post` sends a request's method and body to `/rpc_http`. */
export function rpcClient(post) {
  /** Sends an envelope, and gives the reply's bytes. */
  async function send(body) {
    const response = await post({ method: "POST", body });
    if (response.status !== 200) throw new Error(`HTTP ${response.status}`);
    return Buffer.from(await response.arrayBuffer());
  }

  /** Sends a request's bytes, and gives the response's. Throws a reported failure. */
  async function callRaw(method, request, service = "memcache") {
    const body = encode("Call", { service, method, request });
    return open(await send(body));
  }

  async function call(method, fields = {}) {
    const request = encode(`${method}Request`, fields);
    return decode(`${method}Response`, await callRaw(method, request));
  }

  return { send, callRaw, call };
}

/** The response in a reply. A failure is thrown as `rpc 1: detail` or `application 1: detail`. */
export function open(reply) {
  const { response, rpcError, applicationError } = decode("Reply", reply);
  const error = rpcError ?? applicationError;
  if (!error) return Buffer.from(response);
  const kind = rpcError ? "rpc" : "application";
  throw new Error(`${kind} ${error.code}: ${error.detail}`);
}
