import { encodeText } from "../runtime/bytes.ts";
import { cloudflare } from "../runtime/host.ts";
import { distrustScopes } from "../runtime/scope.ts";
import { formatAddress } from "./address.ts";
import type { DialOptions, Socket } from "./socket.ts";

interface Sockets {
  connect(address: string, options: { secureTransport: "on" | "off" }): {
    readable: ReadableStream<Uint8Array>;
    writable: WritableStream<Uint8Array>;
    opened: Promise<unknown>;
    closed: Promise<unknown>;
    close(): Promise<void>;
  };
}

const ignore = (): void => {};

/** Connects through `cloudflare:sockets`, which needs no Node compatibility. */
export async function dialWorkerd(options: DialOptions): Promise<Socket> {
  const { tls, signal, onData, onClose } = options;
  const { connect } = await cloudflare<Sockets>("sockets");
  signal.throwIfAborted();
  const socket = connect(formatAddress(options), {
    secureTransport: tls ? "on" : "off",
  });
  const close = (): void => void socket.close().catch(ignore);
  // Reads and writes report the same failure.
  socket.closed.catch(ignore);
  signal.addEventListener("abort", close);
  await socket.opened;

  const writer = socket.writable.getWriter();
  const reader = socket.readable.getReader();
  async function read(): Promise<void> {
    for (let next; !(next = await reader.read()).done;) onData(next.value);
  }
  async function write(part: string | Uint8Array): Promise<void> {
    try {
      await writer.write(typeof part === "string" ? encodeText(part) : part);
    } catch (cause) {
      if (String(cause).includes("different request")) distrustScopes();
      onClose(cause);
    }
  }
  read().then(() => onClose(), onClose);
  return { write: (parts) => parts.forEach(write), close };
}
