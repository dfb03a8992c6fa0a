import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { getRequestListener } from "@hono/node-server";
import { type Address, formatAddress } from "@tundralibs/compat/net";
import { sendProblem } from "./responses.ts";
import type { Handler } from "./router.ts";

/** How long a client has to send its whole request. */
const REQUEST_TIMEOUT_MS = 60_000;
/** How long requests under way have to finish, once the proxy is told to stop. */
const DRAIN_MS = 8000;
const SWEEP_MS = 20;

/** A listening socket. */
export interface Listener {
  url: string;
  /** Takes no more connections, and ends when the requests under way are answered. */
  drain(): Promise<void>;
}

/** Serves a fetch handler through `node:http`, which Deno and Bun have too. */
export async function listen(
  fetch: Handler,
  { host, port }: Address,
): Promise<Listener> {
  const handle = getRequestListener(fetch, {
    // HTTP/1.0 health checks send no Host.
    hostname: "localhost",
    errorHandler: () =>
      sendProblem({
        code: "BAD_REQUEST",
        message: "The URL or Host is invalid",
      }),
  });
  let draining = false;
  const latest = new Map<Socket, ServerResponse>();
  const server = createServer((request, response) => {
    // Without this, a busy client would keep its connection for ever.
    if (draining) response.setHeader("connection", "close");
    latest.set(request.socket, response);
    handle(request, response);
  });
  server.on("connection", (socket) => {
    socket.once("close", () => latest.delete(socket));
  });
  server.requestTimeout = REQUEST_TIMEOUT_MS;
  await new Promise<void>((resolve, reject) => {
    server.once("error", reject).listen(port, host, () => {
      // Such as running out of file descriptors, which passes.
      server.off("error", reject).on("error", (e) => console.error(e.message));
      resolve();
    });
  });
  const bound = (server.address() as AddressInfo).port;
  return {
    url: `http://${formatAddress({ host, port: bound })}`,
    async drain(): Promise<void> {
      draining = true;
      const deadline = Date.now() + DRAIN_MS;
      let [closing, closed] = [false, false];
      while (!closed && Date.now() < deadline) {
        // Node and Bun take a connection for idle once its answer is queued, and
        // would cut a slow reader short. `close` closes the idle ones too.
        if (![...latest].flat().some((stream) => stream.writableLength > 0)) {
          if (closing) server.closeIdleConnections();
          else server.close(() => closed = true);
          closing = true;
        }
        await sleep(SWEEP_MS);
      }
      server.closeAllConnections();
    },
  };
}
